"""miRBase and other references: finding, building, downloading and indexing them."""
