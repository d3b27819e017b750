"""Compiled kernels, their threads and SIMD. Nothing here is public."""
