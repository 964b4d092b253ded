"""Headers, separators, and rows that are not observations."""

import gzip
import hashlib
import subprocess
import sys

import pytest

from audit.common.errors import AuditError
from audit.tables.read import read_table
from audit.tables.table import Wanted

CLEAN = "g,x,y\na,1.5,10\nb,2.5,21\nc,4,33\nd,8,47\n"
BODY = CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    ("text", "first_line", "dropped"),
    [
        (CLEAN, 2, {}),
        ("Report, 2024\n\n# by someone\n" + CLEAN, 5, {}),
        ("Details,Values,\n" + CLEAN, 3, {}),
        ("sep=;\n" + CLEAN.replace(",", ";"), 3, {}),
        (CLEAN.replace("\n", "\r"), 2, {}),
        (CLEAN.replace("\n", "\r\r\n"), 2, {}),
        (CLEAN.replace("\n", ",\n"), 2, {}),
        ("g,x,y\n" + BODY.replace("\n", ",\n"), 2, {}),
        ("g,x,y,\n" + BODY, 2, {}),
        (CLEAN.replace("21", "21,,"), 2, {}),
        (CLEAN.replace(",", "   "), 2, {}),
        (CLEAN.replace("a,1.5,10", 'a, "1.5", 10'), 2, {}),
        (CLEAN + ",,\n\n", 2, {}),
        ("g,x,y\n\n,,\n  \n" + BODY, 5, {"empty row": 3}),
        ("g,x,y\n,kg,m\n" + BODY, 3, {"header row": 1}),
        ("g,x,y\n,-,-\n" + BODY, 3, {"header row": 1}),
        (CLEAN.replace("c,", "g,x,y\nc,"), 2, {"repeated header": 1}),
        (CLEAN + "Total,16,111\n", 2, {"totals row": 1}),
        (CLEAN + "Total,4,27.75\n", 2, {"totals row": 1}),
        (CLEAN + ",16,111\n", 2, {"totals row": 1}),
        (CLEAN + "Sum,16,111\nMean,4,27.75\n", 2, {"totals row": 2}),
        ("g,x,y\nTotal,16,111\n" + BODY, 3, {"totals row": 1}),
        (CLEAN.replace("c,", "Subtotal,4,31\nc,") + "Subtotal,12,80\nTotal,16,111\n", 2, {"totals row": 3}),
        (CLEAN + "\nSource: a survey\n", 2, {"note or comment": 1}),
        (CLEAN + "Source: a survey,,\n", 2, {"note or comment": 1}),
        ('"g" "x" "y"\n"1" "a" 1.5 10\n"2" "b" 2.5 21\n"3" "c" 4 33\n"4" "d" 8 47\n', 2, {}),
        (",g,x,y,empty\n0,a,1.5,10,\n1,b,2.5,21,\n2,c,4,33,\n3,d,8,47,\n", 2, {}),
    ],
)
@pytest.mark.parametrize("names", [(), ("X", "y"), ("y",)])
def test_gives_the_clean_result(read, plain, text, first_line, dropped, names):
    table = read(text, *names)
    expected = {"g": list("abcd"), "x": [1.5, 2.5, 4, 8], "y": [10, 21, 33, 47]}
    assert {name: plain(column) for name, column in table.columns.items()} == {
        name: expected[name] for name in map(str.lower, names or expected)
    }
    assert (table.locate(0), table.dropped) == (f"line {first_line}", dropped)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("b,2.5,21", "b,21"), "line 3: 2 fields where the header has 3"),
        (CLEAN + "e,1,2,3\n", "line 6: 4 fields"),
        (CLEAN + "e", "line 6: 1 field"),
        ("g,x,y\n" + BODY.replace("\n", ",9\n"), "line 2: 4 fields.*name in the header"),
        ("g,x,y\n" + BODY.replace("\n", ",\n") + "e,1,2,3\n", "line 6: 4 fields"),
        ('x,y,g\n1,2,"a\n3,4,b\n5,6,c\n', "line 2: a quote"),
        ('x,y,g\n1,2,a\n3,4,"b\n', "line 3: a quote"),
        ('x,y,g\n1,2,"\n3,4,"\n5,6,c\n', "line 2: a quote"),
        ("x,x,y\n1,2,3\n", "matches 2 columns"),
        ("1,2\n3,4\n", "--names"),
        ("variable,value\nx,1\nz,2\n", "no column 'x'"),
        ("x,y\n", "no rows"),
        ("", "empty"),
        ('[{"x": 1}]', "JSON"),
        (b"\0\1\2\3", "not a table"),
        (b"PK\x03\x04 broken", "workbook"),
        (b"PAR1\x15 broken", "Cannot read"),
        (gzip.compress(CLEAN.encode() * 50, mtime=0)[:-20], "Cannot read"),
    ],
)
def test_refused(read, text, message):
    with pytest.raises(AuditError, match=message):
        read(text, "x")


@pytest.mark.parametrize(
    ("path", "message"), [("https://example.invalid/a.csv", "URL"), ("absent.csv", "no such file")]
)
def test_only_files_are_read(path, message):
    with pytest.raises(AuditError, match=message):
        read_table(path, Wanted())


def test_a_clean_file_has_no_notes_and_the_hash_of_its_bytes(read):
    table = read(CLEAN, "x", "absent", optional=["absent"])
    assert (list(table.columns), table.inferred) == (["x"], ())
    assert table.sha256 == hashlib.sha256(CLEAN.encode()).hexdigest()


def test_rows_that_only_resemble_others_stay(read):
    assert read("g,x,y\na,,\nb,1,2\n", "x", "y").rows == 2
    assert read("x\n1\n1\n2\n4\n8\n16\n", "x").rows == 6
    firms = read("firm,x\nShell,1\nTotal,7\nBP,3\nShell,4\nEni,9\nTotal,2\n", "x")
    assert firms.rows == 6
    assert "line 3" in str(firms.inferred[0])


def test_names_for_a_file_with_no_header(read, plain):
    assert plain(read(BODY, "x", names=["g", "x", "y"]).columns["x"]) == [1.5, 2.5, 4, 8]


def test_separator_and_encoding_can_be_given(read, plain):
    table = read("вид^x\nпляж^1\n".encode("cp1251"), separator="^", encoding="cp1251")
    assert plain(table.columns["вид"]) == ["пляж"]
    with pytest.raises(AuditError, match="--encoding"):
        read(CLEAN, encoding="no-such")


def test_an_accent_far_down_the_file(read, small_blocks):
    table = read(("g,x\n" + "a,1\n" * 1000 + "Zürich,2\n").encode("cp1252"), "g")
    assert table.columns["g"].levels == ("Zürich", "a")


def test_a_small_clean_file_loads_no_slow_library(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN + "e,,NA\n")
    script = (
        "import sys; from audit.tables.read import *; "
        "read_table('a.csv', Wanted(frozenset('gx'), labels=frozenset('y'))); "
        "print({'pandas', 'pyarrow.compute', 'charset_normalizer'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "set()"


def test_a_repeated_header_of_years_is_no_observation(read):
    table = read("land,2000,2015\na,1,2\nland,2000,2015\nb,2000,4\n", "2000", "2015")
    assert (table.rows, table.dropped) == (2, {"repeated header": 1})


def test_rough_values_in_the_first_row_are_not_taken_for_units(read):
    with pytest.raises(AuditError, match=r"line 2.*'<0\.5'"):
        read("g,x,y\nz,<0.5,<1\n" + BODY, "x")


@pytest.mark.parametrize("sign", ["€", "−", "é", "µ", "°", "±×÷€£¥§¶"])
def test_utf8_with_few_signs_is_not_taken_for_windows_1252(read, sign):
    assert read(f"g\n{sign}a\n", "g").columns["g"].levels == (f"{sign}a",)
