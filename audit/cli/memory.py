"""How the command's process takes memory from the system."""

import platform
lazy import ctypes

_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3


def reuse_freed_memory() -> None:
    """glibc hands large arrays back at once, and faulting their pages in again costs a tenth of a large audit."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 1 << 25)
        mallopt(_TRIM_THRESHOLD, 1 << 27)
