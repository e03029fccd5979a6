"""Where trials run: in this process, in local workers, on Ray, or on the ranks of torchrun."""
