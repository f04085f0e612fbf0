"""Formulas that no spreadsheet has calculated, as scripts write them into .xlsx files.

The workbook's reader gives only values, and so a blank or a 0 for each of these.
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
    """Rows from 1, and columns from 0."""
    if not zipfile.is_zipfile(content):
        return []
    archive = zipfile.ZipFile(content)
    try:
        book = archive.read(_BOOK)
        formulas = list(_FORMULA.finditer(archive.read(_part(archive, book, sheet))))
    except (KeyError, ElementTree.ParseError):  # another kind of workbook
        return []
    # XlsxWriter stores 0 for every formula, and asks for them all to be calculated on opening.
    are_stand_ins = b'fullCalcOnLoad="1"' in book and all(f["value"] == b"0" for f in formulas)
    return [
        (int(formula["row"]), _column_number(formula["column"]))
        for formula in formulas
        if are_stand_ins or not (formula["value"] or b't="str"' in formula["type"])
    ]


def _part(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    sheets = {s.get("name"): s.attrib for s in ElementTree.fromstring(book).iterfind(".//{*}sheet")}
    relation = {key.rpartition("}")[2]: value for key, value in sheets[sheet].items()}["id"]
    targets = {r.get("Id"): r.attrib for r in ElementTree.fromstring(archive.read(_RELATIONS))}
    return str(PurePosixPath("/xl", targets[relation]["Target"])).lstrip("/")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
