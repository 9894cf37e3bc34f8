"""Compilation, SIMD, threads, and the compiled algorithms that several packages share."""
