import numpy as np
import pandas as pd

import audit


def simulated(n=200, seed=0):
    """One table with a response for each family."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n, 3)), columns=["x", "z", "u"])
    frame["g"] = random.choice(list("abc"), n)
    frame["firm"] = random.integers(20, size=n)
    frame["t"] = np.arange(n)
    frame["w"] = random.uniform(0.5, 3, n)
    signal = 0.8 * frame.x - 0.5 * frame.z + 0.6 * (frame.g == "b")
    frame["y"] = 10 + signal + random.normal(size=n)
    frame["event"] = (random.random(n) < 1 / (1 + np.exp(-signal))).astype(int)
    frame["claims"] = random.poisson(np.exp(signal / 2))
    frame["cost"] = random.gamma(3, np.exp(signal / 2))
    return frame


def audited(frame, specifications, **options):
    report = audit.run(frame, specifications, **options).report
    assert not [finding.message for finding in report.findings if finding.status == "error"]
    return report


def fitted(frame, specification, **options):
    return audited(frame, [specification], **options).specifications[0]


def coefficient(spec, name):
    return next(c for c in spec.coefficients if c.name == name)


def estimates(spec):
    return np.array([c.estimate for c in spec.coefficients], dtype=float)


def errors(spec, se_type):
    return np.array([c.se[se_type] for c in spec.coefficients], dtype=float)


def finding(report, check, spec="A"):
    return next(f for f in report.findings if f.check == check and f.spec == spec)
