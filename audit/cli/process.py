"""Settings that suit a process which does nothing else. The Python interface leaves its caller's process alone."""

import atexit
import gc
import os
import platform
import sys
from importlib.util import LazyLoader, find_spec, module_from_spec
lazy import ctypes

_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8


def tune_process() -> None:
    # Imports make many objects and no garbage, so the collector's default pace only slows them.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # spares a last search of all of them
    # An audit uses one BLAS thread, and the others would spin while the libraries load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        _reuse_freed_memory()


def _reuse_freed_memory() -> None:
    """glibc hands large arrays back at once, and faulting their pages in again costs a tenth of a large audit."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_MMAP_THRESHOLD, 1 << 25)
    mallopt(_TRIM_THRESHOLD, 1 << 27)
    mallopt(_ARENA_MAX, 1)  # what one thread frees, another can use


def defer_numpy_tools() -> None:
    """SciPy takes every name of NumPy, which would load its test tools and its Fortran wrapper."""
    for tool in ("testing", "f2py"):
        if (name := f"numpy.{tool}") not in sys.modules and (spec := find_spec(name)) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(sys.modules["numpy"], tool, module)
