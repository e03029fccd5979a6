"""Train, validation and test, and what must not lie in two of them."""
