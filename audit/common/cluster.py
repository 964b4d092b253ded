"""A Dask cluster that the user has named."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

lazy import distributed

from audit.common.errors import AuditError

NO_WORKER = "The Dask cluster has no worker to run it."
WAIT_FOR_A_WORKER_SECONDS = 30
_CONNECT_SECONDS = 10


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    if not find_spec("distributed"):
        raise AuditError("--scheduler needs Dask. Install it with: pip install '.[dask]'")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise AuditError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client


def wait_for(futures: Sequence[Any], client: Any) -> None:
    """Until they are done, or the cluster has long been without a worker."""
    last_seen = time.monotonic()
    while not all(future.done() for future in futures) and time.monotonic() - last_seen < WAIT_FOR_A_WORKER_SECONDS:
        time.sleep(0.2)
        with suppress(OSError):
            if client.nthreads():
                last_seen = time.monotonic()
