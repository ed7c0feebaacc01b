"""Text tables as people save them: any common separator, comments, empty rows, a title above the header."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from osetra.errors import InputError
from osetra.formats.files import open_text

MISSING = frozenset({"", ".", "NA", "na", "N/A", "n/a", "#N/A", "#NA", "NaN", "nan", "-nan", "NAN", "NULL", "null"})
SPACES = " "  # as a separator: any run of white space
_SEPARATORS = ("\t", ";", ",", SPACES)
_SEARCHED_LINES = 1000
_GROUPED = re.compile(r"[+-]?\d{1,3}([,.\s]\d{3})+([,.]\d+)?")


def split(line: str, separator: str) -> list[str]:
    """Fields without the white space or quotes around them."""
    if '"' in line:
        line = line.strip().replace("\t", SPACES) if separator == SPACES else line
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(None if separator == SPACES else separator)
    return list(map(str.strip, fields))


def column_key(name: str) -> str:
    """Column names match whatever their case, with a space or hyphen for an underscore, and after a #."""
    return name.lstrip("#").strip().lower().replace(" ", "_").replace("-", "_")


def is_number(field: str) -> bool:
    """Also with a decimal comma or thousands separators, which are refused later, with their line."""
    try:
        float(field.replace(",", "."))
    except ValueError:
        return bool(_GROUPED.fullmatch(field))
    return True


@dataclass(frozen=True)
class TextTable:
    path: Path
    separator: str
    first: list[str]  # the header, or the first row of a table that has none
    first_line: int

    def column(self, *names: str) -> int | None:
        """The place of the first of these names that the header has."""
        keys = [column_key(field) for field in self.first]
        key = next((key for key in map(column_key, names) if key in keys), None)
        if key is not None and keys.count(key) > 1:
            raise self.error(self.first_line, f"two columns are named {key}")
        return None if key is None else keys.index(key)

    def rows(self, header: bool = True, width: int | None = None) -> Iterator[tuple[int, list[str]]]:
        """Line numbers and fields. With a `width`, every row has that many fields."""
        with open_text(self.path) as lines:
            skip = self.first_line - (not header)
            for number, line in enumerate(islice(lines, skip, None), skip + 1):
                if fields := self.checked(number, split(line, self.separator), width):
                    yield number, fields

    def checked(self, line: int, fields: list[str], width: int | None) -> list[str]:
        """No fields for an empty row or a comment."""
        if not any(fields) or fields[0].startswith("#"):
            return []
        if width is not None and (len(fields) < width or any(fields[width:])):
            cause = "; is the file truncated?" if len(fields) < width else ""
            raise self.error(line, f"expected {width} fields but found {len(fields)}{cause}")
        return fields[:width]

    def numbers(self, line: int, fields: Sequence[str]) -> np.ndarray:
        """With NaN for the usual spellings of a missing value."""
        try:
            return np.array(fields, float)
        except ValueError:
            return np.array([self._number(line, field) for field in fields])

    def _number(self, line: int, field: str) -> float:
        try:
            return np.nan if field in MISSING else float(field)
        except ValueError:
            advice = "; write numbers with a decimal point and no thousands separators" if is_number(field) else ""
            raise self.error(line, f"{field!r} is not a number{advice}") from None

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")


def find_table(path: Path, starts: Callable[[list[str]], bool], expected: str, after: int = 0) -> TextTable:
    """The table from the first line past `after` that `starts` accepts under some separator, as `expected` says."""
    with open_text(path) as lines:
        for number, line in enumerate(islice(lines, after, _SEARCHED_LINES), after + 1):
            for separator in [s for s in _SEPARATORS if s in line.strip("\n") or s == SPACES]:
                fields = split(line, separator)
                while fields and not fields[-1]:
                    fields.pop()
                if fields and not line.startswith("##") and starts(fields):
                    return TextTable(path, separator, fields, number)
    raise InputError(f"{path}: found no {expected}")


def has_any(*names: str) -> Callable[[list[str]], bool]:
    """Accepts a header that has one of these columns."""
    keys = set(map(column_key, names))
    return lambda fields: not keys.isdisjoint(map(column_key, fields))
