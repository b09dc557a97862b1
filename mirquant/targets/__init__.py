"""Seed sites in UTRs, and how a miRNA pairs with a site."""
