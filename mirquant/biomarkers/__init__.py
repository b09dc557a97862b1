"""Differential expression, feature selection and the checks of a named panel."""
