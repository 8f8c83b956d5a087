"""Giving freed memory back to the system."""

import os

from lcspark.domain.support.environment import environment

_POOL = "ARROW_DEFAULT_MEMORY_POOL"


def use_one_allocator() -> None:
    """Makes Arrow share NumPy's, if Arrow is not yet in use. Its own keeps tens of MB for each thread."""
    with environment({_POOL: os.environ.get(_POOL, "system")}):
        import pyarrow as pa

        pa.default_memory_pool()


def release_unused() -> None:
    """Call it between the steps of a long job."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
