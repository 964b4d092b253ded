from pathlib import Path

import numpy as np
import pytest

from benchmarks.planted_faults import MATERIAL
from benchmarks.sound_models import World

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data is absent")


def world(family="gaussian", n=500, seed=1):
    return World(np.random.default_rng(seed), n, family)


def planted(check, form, family=None, **size):
    fault = next(fault for fault in MATERIAL if (fault.check, fault.form) == (check, form))
    return fault.build(world(family or fault.families[0], **size))


def finding(report, check, spec=None):
    return next(f for f in report.findings if f.check == check and f.spec in (None, spec or report.proposed))
