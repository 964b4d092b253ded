"""Simulated tables of any size, and the specifications that the benchmarks fit to them."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

FACTORS = {"region": 12, "product": 8, "grade": 7, "branch": 300}
_CHUNK_ROWS = 500_000
_PANEL_MODELS = ((4, "worker + year"), (8, "worker + year"), (8, "worker + firm + year"))


def loan_book(rows, seed=0, numeric=20):
    """Correlated numeric columns, four factors, and a response for each family. The seed changes only the rows."""
    world, random = np.random.default_rng(2027), np.random.default_rng([seed, rows])
    common = random.standard_normal(rows)
    columns = {f"x{j + 1}": (0.6 * common + 0.8 * random.standard_normal(rows)).round(4) for j in range(numeric)}
    score = sum(columns[f"x{j + 1}"] * (1 - j / 16) for j in range(min(15, numeric)))
    for name, levels in FACTORS.items():
        codes = random.integers(levels, size=rows)
        labels = [f"{name}-{level:03d}" for level in range(levels)]
        columns[name] = pa.DictionaryArray.from_arrays(codes, labels).cast(pa.string())
        score = score + world.normal(0, 0.1 if name == "branch" else 0.5, levels)[codes]
    columns["loss"] = (20 + score + random.normal(0, np.exp(0.3 * columns["x1"]))).round(4)
    columns["defaulted"] = (random.logistic(size=rows) < score / 4 - 2).astype(int)
    columns["claims"] = random.negative_binomial(2, 2 / (2 + np.exp(score / 10 - 1)))
    columns["cost"] = random.gamma(2 * columns["claims"], 100).round(2)
    return pa.table(columns)


def panel(rows):
    """Ten years of each worker, who may change firms."""
    random = np.random.default_rng(rows)
    worker, year = np.divmod(np.arange(rows), 10)
    firms = max(rows // 500, 5)
    firm = np.where(random.random(rows) < 0.2, random.integers(firms, size=rows), worker % firms)
    x = random.standard_normal((8, rows)).round(4)
    effects = sum(random.standard_normal(codes.max() + 1)[codes] for codes in (worker, year, firm))
    wage = (x.sum(axis=0) / 4 + effects + random.standard_normal(rows)).round(4)
    return pa.table(
        {"wage": wage, "worker": worker, "year": year, "firm": firm, **{f"x{j + 1}": x[j] for j in range(8)}}
    )


def with_levels(rows, levels):
    """The loan book with a factor `shop` of so many levels."""
    codes = np.random.default_rng(levels).integers(levels, size=rows)
    return loan_book(rows, numeric=5).append_column("shop", pa.array([f"shop-{code:04d}" for code in codes]))


def scores(rows, seed):
    random = np.random.default_rng([seed, rows])
    chance = 1 / (1 + np.exp(3 - random.standard_normal(rows)))
    return pa.table({"pd": chance, "defaulted": (random.random(rows) < chance).astype(np.int8)})


def write_book(path, rows, seed=0):
    """In chunks, so that ten million rows need little memory."""
    chunks = (
        loan_book(min(_CHUNK_ROWS, rows - start), seed * 1000 + index)
        for index, start in enumerate(range(0, rows, _CHUNK_ROWS))
    )
    first = next(chunks)
    with pyarrow.csv.CSVWriter(path, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(chunk)
    return path


def formula(response, numeric, *factors):
    return f"{response} ~ " + " + ".join([*(f"x{j + 1}" for j in range(numeric)), *factors])


def four(response):
    return [
        *(formula(response, numeric) for numeric in (5, 15, 20)),
        formula(response, 20, "region", "product", "grade"),
    ]


def with_effects():
    return [f"{formula('wage', count)} | {effects}" for count, effects in _PANEL_MODELS]
