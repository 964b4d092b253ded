"""Sheets in which a stray cell stands far from the rest. Loading one would fill the memory with empty cells."""

import re
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from audit.common import limits

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def sprawling_sheets(path: Path) -> dict[str, str]:
    """For each such sheet of an .xlsx file, the cell at the corner of its range."""
    try:
        with ZipFile(path) as book:
            links = {each.get("Id"): each.get("Target", "") for each in _parsed(book, "xl/_rels/workbook.xml.rels")}
            corners = {}
            for sheet in _parsed(book, "xl/workbook.xml").iterfind(".//{*}sheet"):
                target = next((links[link] for key, link in sheet.items() if key.endswith("}id")), "")
                corners[sheet.get("name", "")] = _far_corner(book, "xl/" + target.removeprefix("/xl/"))
    except BadZipFile, KeyError, ElementTree.ParseError:
        return {}  # another format, or a fault that its reader will name
    return {title: corner for title, corner in corners.items() if corner}


def _parsed(book: ZipFile, name: str) -> ElementTree.Element:
    return ElementTree.fromstring(book.read(name))


def _far_corner(book: ZipFile, name: str) -> str:
    with book.open(name) as sheet:
        piece = sheet.read(1 << 22)
        stated = _DIMENSION.search(piece, 0, 2000)
        if stated and _width(stated[1]) * int(stated[2]) <= limits.EMPTY_SHEET_CELLS:
            return ""
        # The stated range includes cells that are only formatted, and those cost nothing.
        columns = {b"A"}
        last_row = filled = 0
        while piece:
            if cells := _FILLED_CELL.findall(piece):
                columns.update(column for column, _ in cells)
                last_row = int(cells[-1][1])
                filled += len(cells)
            piece = sheet.read(1 << 22)
    last_column = max(columns, key=_width)
    empty = _width(last_column) * last_row - filled
    return f"{last_column.decode()}{last_row}" if empty > max(limits.EMPTY_SHEET_CELLS, 20 * filled) else ""


def _width(column: bytes) -> int:
    return reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, column, 0)
