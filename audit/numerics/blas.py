"""One BLAS thread while audits run. Our threads each take a block of rows, and more would only contend."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits


class _Limit:
    """The setting belongs to the whole process, so the first audit to start makes it and the last to end undoes it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._audits = 0
        self._limits = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._audits:
                self._limits.enter_context(threadpool_limits(1, "blas"))
            self._audits += 1
        try:
            yield
        finally:
            with self._lock:
                self._audits -= 1
                if not self._audits:
                    self._limits.close()


one_blas_thread = _Limit().held
