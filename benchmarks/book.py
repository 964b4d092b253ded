"""A simulated loan book of any size, and the specifications that the benchmarks fit to it."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

FACTORS = {"region": 12, "product": 8, "grade": 7, "branch": 300}
_CHUNK_ROWS = 500_000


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
    return pa.table(columns)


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


def thirty(response):
    """From 2 to 45 coefficients."""
    factors = ("region", "product", "grade")
    with_factors = [formula(response, numeric, *factors[:count]) for numeric in (10, 15, 20) for count in (1, 2, 3)]
    return [*(formula(response, numeric) for numeric in range(1, 21)), *with_factors, formula(response, 5, "grade")]
