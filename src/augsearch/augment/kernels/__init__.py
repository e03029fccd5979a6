"""numba kernels for the CPU. The torch functions define each operation, and tests hold these to them."""
