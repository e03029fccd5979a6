"""Policies as source for other libraries. Nothing here imports the libraries that it writes for."""
