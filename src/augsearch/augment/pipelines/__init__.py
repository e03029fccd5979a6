"""Users' own pipelines: reading them, learning how to call them, running them and translating them."""
