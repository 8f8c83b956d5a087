"""Giving freed memory back to the system."""

import pyarrow as pa


def release_unused() -> None:
    """Call it between two steps of a job. Arrow and NumPy allocate apart, so neither can use what the other freed."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()  # the C library's, which NumPy and Python use
