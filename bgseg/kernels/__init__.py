"""Writing, compiling and running numba kernels."""
