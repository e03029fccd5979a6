"""Units of work whose results are journalled, and the executors that run them."""
