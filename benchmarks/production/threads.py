"""When a double shares out its work."""

from benchmarks.production.model import Value

GRAIN = 32_768
"""The number of elements above which work is shared out."""
THREADS = 4


def is_parallel(out: Value, elements: int) -> bool:
    return out.call.case.presentation.threaded and elements > GRAIN
