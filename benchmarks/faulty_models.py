"""Ways to put a fault into a model. Each builder takes a World, or returns a function that does."""

from dataclasses import replace

import numpy as np

from benchmarks.sound_models import labelled, numbered, plain, true_score, with_test_file


def misshapen(shape, strength=1.5):
    def build(w):
        a, b = w.normal(2)
        return w.case("a + b", w.response(shape(a, b), strength=strength), a=a, b=b)

    return build


def logarithm(w):
    x = w.uniform(0.1, 10)
    return w.case("x", w.response(np.log(x), strength=2), x=x)


def multiplicative(w):
    case = plain(w, strength=3)
    return case.changed(y=np.exp(case.frame.y / 6))


def spread(pattern, draw=lambda w: w.normal(), **plan):
    def build(w):
        x = draw(w)
        return w.case("x", 2 * x + pattern(x) * w.normal(), plan, x=x)

    return build


def errors(draw):
    return lambda w: plain(w, noise=draw(w))


def clustered(share, **plan):
    def build(w):
        firm = w.groups()
        x = w.shared(firm, 0.8)
        return w.case("x", w.response(x, w.shared(firm, share)), {"cluster": "firm", **plan}, x=x, firm=firm)

    return build


def slopes_by_cluster(w):
    firm, x = np.arange(w.n) % min(w.n // 4, 25), w.normal()
    y = x * (1 + 0.7 * w.normal()[firm]) + w.normal()[firm] + w.normal()
    return w.case("x + C(firm)", y, {"cluster": "firm"}, x=x, firm=firm)


def over_time(w, x, y, **plan):
    return w.case("x", y, {"time": "t", **plan}, x=x, t=np.arange(w.n))


def autocorrelated(correlation, **plan):
    def build(w):
        x = w.persistent(0.7)
        return over_time(w, x, w.response(x, w.persistent(correlation), strength=1.5), **plan)

    return build


def moving_average(w):
    x, noise = w.persistent(0.8), np.convolve(w.normal(), np.full(4, 0.5), "same")
    return over_time(w, x, w.response(x, noise, strength=2))


def random_walks(drift):
    return lambda w: over_time(w, *np.cumsum(drift + w.normal(2), axis=1))


def broken(slope=0.0, level=0.0, at=0.5):
    def build(w):
        x, late = w.normal(), np.arange(w.n) >= at * w.n
        return over_time(w, x, w.response(x * (1 + slope * late), level=level * late))

    return build


def wandering_level(w):
    x = w.normal()
    return over_time(w, x, 0.3 * x + 3 * w.persistent(0.97))


def overwritten(rows, **cells):
    """Each of `cells` maps a column's values in the first rows to what is recorded."""

    def build(w):
        case = plain(w)
        first = np.arange(w.n) < (rows if rows >= 1 else rows * w.n)
        return case.changed(**{k: np.where(first, cell(case.frame[k]), case.frame[k]) for k, cell in cells.items()})

    return build


def one_row_overturns(w):
    x, z, y = w.normal(3)
    y -= 0.15 * x
    x[0], y[0] = 40, 20
    return w.case("x + z", y + z, x=x, z=z)


def noise_columns(share):
    def build(w):
        x = w.normal(min(int(share * w.n), 250))
        return w.case(".", w.response(x[0] + x[1]), **numbered(x))

    return build


def many_levels(w):
    x, g = w.normal(), np.arange(w.n) % min(w.n // 3, 170)
    return w.case("x + g", w.response(x), x=x, g=labelled(g))


def with_column(make, response="y"):
    def build(w):
        case = plain(w)
        return replace(case.changed(extra=make(w, case.frame)), specifications=f"{response} ~ a + b + c + extra")

    return build


def copy_under_log(w):
    case = multiplicative(w)
    y = case.frame.y**2
    return replace(case.changed(y=y, extra=y * (1 + 0.01 * w.normal())), specifications="log(y) ~ a + b + extra")


def confounded(slope):
    def build(w):
        skill = w.normal()
        practice = skill + 0.6 * w.normal()
        y = w.response(3 * skill + slope * practice, strength=2)
        return w.case("practice + skill", y, {"focal": ["practice"]}, practice=practice, skill=skill)

    return build


def expecting(**signs):
    return lambda w: replace(plain(w), specifications=[{"formula": "y ~ a + b + c", "expected_signs": signs}])


def tested(change):
    def build(w):
        case = with_test_file(plain(replace(w, n=2 * w.n)), w.n)
        return case.planned(test=change(w, case.plan["test"]))

    return build


def unseen_combinations(w):
    a, other = w.uniform(), w.uniform()
    b = a + 0.1 * w.normal()
    case = w.case("a + b", w.response(a + b), a=a, b=b)
    return case.planned(test=case.frame.assign(b=other))


def omitted_factor(w):
    x, g = w.normal(), w.levels(0.5, 0.35, 0.15)
    case = w.case("x", w.response(x, level=1.5 * (g == 2)), {"proposed": "A"}, x=x, g=labelled(g))
    return replace(case, specifications=["y ~ x", "y ~ x + g"])


def lost(rows):
    def build(w):
        case = plain(w)
        return case.changed(a=case.frame.a.mask(rows(w, case.frame)))

    return build


def repeated(share):
    def build(w):
        case = plain(w)
        return replace(case, frame=case.frame.iloc[np.arange(int(w.n * (1 + share))) % w.n])

    return build


def capped(w):
    case = plain(w)
    return case.changed(y=case.frame.y.clip(upper=case.frame.y.quantile(0.85)))


def counts(draw):
    def build(w):
        x = w.normal()
        return w.case("x", draw(w, np.exp(1 + 0.5 * x)), x=x)

    return build


def negative_binomial(size):
    return counts(lambda w, mean: w.random.negative_binomial(size, size / (size + mean)))


def chances(curve):
    def build(w):
        x = w.normal()
        return w.case("x", (w.uniform() < curve(x)).astype(int), x=x)

    return build


def challenged(shape):
    return lambda w: misshapen(shape, 2)(w).planned(challenger=True)


def skewed(w):
    return np.exp(w.normal())


def undeclared(build, key):
    """The same data, with its cluster or time column left out of the plan."""

    def without(w):
        case = build(w)
        return replace(case, plan={name: value for name, value in case.plan.items() if name != key})

    return without


def masking_group(w):
    """A tenth of the rows sit together, far out in the predictor and off the line."""
    x, noise = w.normal(2)
    group = np.arange(w.n) < w.n // 10
    x = np.where(group, 5 + 0.2 * x, x)
    return w.case("x", np.where(group, -2, 2 * x) + noise, x=x)


def one_row_slope(w):
    case = plain(w)
    return case.changed(c=np.where(np.arange(w.n), 8.0, 19.0))


def dominant_cluster(w):
    firm = w.groups()
    x = w.normal() * np.where(firm, 1, 2 * np.sqrt(firm.max()))
    return w.case("x", x * np.where(firm, 0.5, 1.5) + w.normal(), {"cluster": "firm"}, x=x, firm=firm)


def one_treated_cluster(w):
    firm = w.groups()
    x, treated = w.normal(), (firm == 0) * w.levels(0.5, 0.5)
    return w.case("x + treated", w.response(x), {"cluster": "firm"}, x=x, treated=treated, firm=firm)


def lasting_dependence(w):
    x = w.persistent(0.9)
    return over_time(w, x, w.response(x, w.persistent(0.9), strength=4))


def with_default_penalty(build):
    """The plan has a rival under scikit-learn's default penalty."""

    def with_rival(w):
        case = build(w)
        rival = {"formula": case.specifications, "penalty": {"C": 1.0}}
        return replace(case.planned(proposed="A"), specifications=[case.specifications, rival])

    return with_rival


def scored(change):
    def build(w):
        case = true_score(w)
        return replace(case, frame=change(w, case.frame))

    return build


def understated_grade(w, frame):
    return frame.assign(y=np.where(frame.rating == "g1", w.uniform() < 0.3, frame.y).astype(int))


def favoured_group(w, frame):
    return frame.assign(y=frame.y * np.where(frame.group == "g1", 2, 1))
