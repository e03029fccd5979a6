"""The run folder, its journal and the records in it."""
