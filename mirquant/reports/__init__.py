"""Pages drawn from finished tables."""
