"""Time and memory of a whole process."""

import subprocess
import sys
import time
from dataclasses import dataclass

import psutil

AUDIT = [sys.executable, "-m", "audit"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float


def _resident(process):
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0


def cost_of(command):
    """Memory is the peak over the process and its children, sampled ten times a second."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while True:
            try:
                errors = process.communicate(timeout=0.1)[1]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, _resident(process))
    if process.returncode not in (0, 1) or b"Error" in errors:
        sys.exit(f"{command[:5]} ended with {process.returncode}:\n{errors.decode()}")
    return Cost(time.perf_counter() - started, peak / 1e9)


def taking_turns(commands, runs):
    """Each command's run of median time. Taking turns spreads a machine's slow spells over them all."""
    rounds = [[cost_of(command) for command in commands] for _ in range(runs)]
    return [sorted(costs, key=lambda cost: cost.seconds)[runs // 2] for costs in zip(*rounds, strict=True)]


def spec_options(formulas):
    return [word for formula in formulas for word in ("-s", formula)]


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
