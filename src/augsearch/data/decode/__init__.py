"""From a row of a catalog to its pixels."""
