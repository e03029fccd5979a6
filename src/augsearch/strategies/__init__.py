"""Search strategies: each turns a search space and a way to run trials into finalists."""
