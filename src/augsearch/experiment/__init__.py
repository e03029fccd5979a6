"""The engine: resolve settings, plan the budget, resume, judge."""
