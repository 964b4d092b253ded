"""Row blocks, and threads to work on them. NumPy releases the interpreter lock inside each block."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from audit.common import limits

BLOCK_CELLS = 400_000
FEWEST_BLOCK_ROWS = 4_096
THREADED_FROM_ROWS = 20_000
_MOST_THREADS = 8


def block_rows(width: int) -> int:
    return max(FEWEST_BLOCK_ROWS, BLOCK_CELLS // max(width, 8))


def slices(rows: int, width: int) -> list[slice]:
    size = block_rows(width)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map[Task, Outcome](work: Callable[[Task], Outcome], tasks: Sequence[Task], rows: int) -> Iterator[Outcome]:
    """In threads, if the rows are enough to be worth them."""
    return in_threads(work, tasks) if rows >= THREADED_FROM_ROWS else map(work, tasks)


def in_threads[Task, Outcome](work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]:
    """Outcomes in the tasks' order, so that sums do not depend on the threads' timing."""
    threads = min(cores(), _MOST_THREADS, len(tasks))
    if threads < 2:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def largest_first[Task, Outcome](
    work: Callable[[Task], Outcome], tasks: Sequence[Task], sizes: Sequence[int], rows: int
) -> list[Outcome]:
    """For a few unequal tasks that each hold much memory. The outcomes are in the tasks' order."""
    order = sorted(range(len(tasks)), key=lambda place: -sizes[place])
    outcomes = parallel_map(work, [tasks[place] for place in order], rows if rows <= limits.FRUGAL_ROWS else 0)
    done = dict(zip(order, outcomes, strict=True))
    return [done[place] for place in range(len(tasks))]
