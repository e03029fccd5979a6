"""Label tables: their cells, what their columns mean, and which image each row names."""
