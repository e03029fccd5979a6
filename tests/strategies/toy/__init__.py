"""A whole strategy in one package, as CONTRIBUTING.md describes it."""
