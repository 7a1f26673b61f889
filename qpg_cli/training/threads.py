"""BLAS threads for iterative fits."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

_FEWEST_MODES_WORTH_THREADS = 300


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy's own BLAS must be loaded to be found

    return ThreadpoolController()


def threads_for(modes: int) -> AbstractContextManager[object]:
    """One thread for small matrices, where handing work over costs more than it saves."""
    return _controller().limit(limits=1) if modes < _FEWEST_MODES_WORTH_THREADS else nullcontext()
