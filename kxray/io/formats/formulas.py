"""Finds formulas that no spreadsheet has calculated, as in .xlsx files that a script wrote.

The workbook reader gives only stored values, and so a blank or a 0 for each of these.
"""

import re
import zipfile
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

_BOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_FORMULA = re.compile(
    rb'<c r="(?P<column>[A-Z]+)(?P<row>\d+)"(?P<type>[^>]*)>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)'
    rb"\s*(?:<v>(?P<value>[^<]*))?"
)


def uncalculated_cells(content: IO[bytes], sheet: str) -> list[tuple[int, int]]:
    """The (row from 1, column from 0) of each formula in the sheet that has no stored value."""
    if not zipfile.is_zipfile(content):
        return []
    archive = zipfile.ZipFile(content)
    try:
        book = archive.read(_BOOK)
        formulas = list(_FORMULA.finditer(archive.read(_sheet_path(archive, book, sheet))))
    except (KeyError, ElementTree.ParseError):  # another kind of workbook
        return []
    # XlsxWriter stores 0 for every formula, and asks for them all to be calculated on opening.
    are_placeholders = b'fullCalcOnLoad="1"' in book and all(f["value"] == b"0" for f in formulas)
    return [
        (int(formula["row"]), _column_number(formula["column"]))
        for formula in formulas
        if are_placeholders or not (formula["value"] or b't="str"' in formula["type"])
    ]


def _sheet_path(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    """The path of a sheet's XML inside the .xlsx archive."""
    sheets = {s.get("name"): s.attrib for s in ElementTree.fromstring(book).iterfind(".//{*}sheet")}
    relation = {key.rpartition("}")[2]: value for key, value in sheets[sheet].items()}["id"]
    targets = {r.get("Id"): r.attrib for r in ElementTree.fromstring(archive.read(_RELATIONS))}
    return str(PurePosixPath("/xl", targets[relation]["Target"])).lstrip("/")


def _column_number(letters: bytes) -> int:
    """A column's position from its letters: 0 for A and 26 for AA."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
