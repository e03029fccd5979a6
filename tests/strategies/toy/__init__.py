"""A whole strategy in one package, as docs/architecture.md describes it."""
