"""From reads to counts: layouts, detection, assignment and normalisation."""
