"""Encoders and their weights files."""
