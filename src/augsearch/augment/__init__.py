"""Policies applied to pixels: sampled for training, relaxed for the gradient search."""
