"""Any table, written in any supported dialect, reads back the same."""

import csv
import gzip
import io
import random
from contextlib import suppress
from datetime import date, timedelta

import pytest

from audit.common.errors import AuditError

LABELS = ["north", "São Paulo", "a, b", "c;d", 'the "best"', "two\nlines", "x|y", "it's", "5 stars"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d"]


def random_table(rng):
    makers = {
        "amount": lambda: round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 7), 2),
        "unit count": lambda: rng.randint(0, 5000),
        "région": lambda: rng.choice(LABELS),
        "day": lambda: date(2020, 1, 1) + timedelta(rng.randrange(2000)),
    }
    names = rng.sample(list(makers), len(makers))
    # The first row settles the decimal mark and the order of day and month; no row is wholly empty.
    rows = [{"amount": 0.25, "unit count": 7, "région": "north", "day": date(2021, 1, 31)}]
    for _ in range(rng.choice([3, 30, 200])):
        rows.append({n: None if n != "unit count" and rng.random() < 0.1 else makers[n]() for n in names})
    return names, rows


def written(rng, names, rows):
    """The file's bytes, and the line on which each row starts."""
    decimal, grouped, dates = rng.choice(".,"), rng.choice(["", ","]), rng.choice(DATES)
    marker, end = rng.choice(["", "NA", "?", "#N/A"]), rng.choice(["\n", "\r\n", "\r"])

    def cell(name, value):
        if value is None:
            return marker if name == "amount" else ""
        if isinstance(value, date):
            return value.strftime(dates)
        if isinstance(value, str):
            return value
        text = format(value, grouped + (".2f" if name == "amount" else ""))
        return text.translate(str.maketrans(".,", ",.")) if decimal == "," else text

    text, lines, trailing = io.StringIO(), [], [""] * (rng.random() < 0.2)
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting, lineterminator="\n")
    text.write(rng.choice(["", "", "Quarterly report\n\n"]))
    writer.writerow(names)
    for row in rows:
        text.write("\n" * (rng.random() < 0.02))
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([cell(name, row[name]) for name in names] + trailing)
    whole = text.getvalue().removesuffix(rng.choice(["", "\n"])).replace("\n", end)
    data = whole.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data) if rng.random() < 0.2 else data, lines


def expected(value):
    return value.replace("\n", " ") if isinstance(value, str) else str(value) if isinstance(value, date) else value


@pytest.mark.parametrize("seed", range(150))
def test_round_trip(read, plain, request, seed):
    if seed % 2:
        request.getfixturevalue("small_blocks")
    rng = random.Random(seed)
    names, rows = random_table(rng)
    data, lines = written(rng, names, rows)
    wanted = rng.sample(names, rng.randint(0, len(names)))
    table = read(data, *wanted)
    assert {name: plain(column) for name, column in table.columns.items()} == {
        name: [expected(row[name]) for row in rows] for name in wanted or names
    }
    assert [table.locate(row) for row in range(table.rows)] == [f"line {line}" for line in lines]


def test_any_text_gives_a_whole_table_or_a_clear_error(read):
    rng = random.Random(0)
    pieces = [
        "a",
        "1",
        "2.5",
        "1,5",
        ",",
        ",",
        "\n",
        "\n",
        "\r",
        '"',
        " ",
        ";",
        "NA",
        "Total",
        "-",
        "é",
        "2024-01-31",
        "$",
    ]
    tables = []
    for _ in range(300):
        text = rng.choice(["a,b\n", "a;b\n", "a,\n", ""]) + "".join(rng.choices(pieces, k=rng.randint(0, 12)))
        with suppress(AuditError):
            tables.append(read(text))
    assert len(tables) > 20
    assert all(len(column.missing) == table.rows for table in tables for column in table.columns.values())
