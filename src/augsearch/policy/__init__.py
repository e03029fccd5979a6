"""The policy format, the operations that it names, the presets and the search space."""
