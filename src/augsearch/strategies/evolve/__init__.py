"""`evolve`, a genetic algorithm over chains of operations, and `random`, its control."""
