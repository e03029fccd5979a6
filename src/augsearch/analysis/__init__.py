"""Analyses of stored trials."""
