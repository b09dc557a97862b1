"""What public tables say of a panel: targets, pathways, diseases and regulators."""
