"""Reads CSV files as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gaze_perception.errors import GazeError
from gaze_perception.files import read_text


@dataclass(frozen=True)
class Row:
    """One line's cells by column, and where it stands."""

    cells: dict[str, str]
    place: str
    decimal_comma: bool  # As in the countries whose spreadsheets separate by semicolons.

    def number(self, column: str) -> float:
        """Return a cell as a finite number. A decimal comma is understood."""
        text = self.cells[column]
        if not self.decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise GazeError(
                f"{self.place}: {column} is {text!r}, which may be thousands or a fraction. "
                "Write it without the comma, or with a decimal point."
            )
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise GazeError(f"{self.place}: {column} is {text!r}. Make it a number.")
        return value


def read_table(path: Path, columns: Sequence[str]) -> list[Row]:
    """Return the rows below the first line that names all `columns`, in any order and case."""
    text = read_text(path)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise GazeError(f"{path}, line {reader.line_num}: {error}. Save it as CSV.") from error
        for start, (_, cells) in enumerate(lines):
            header = [cell.lower() for cell in cells]
            if set(columns) <= set(header):
                return [
                    _row(f"{path}, line {number}", header, cells, columns, delimiter)
                    for number, cells in lines[start + 1 :]
                    if any(cells) and [cell.lower() for cell in cells] != header
                ]
    raise GazeError(f"{path} has no header with {','.join(columns)}. Add that line at its top.")


def _row(
    place: str, header: list[str], cells: list[str], columns: Sequence[str], delimiter: str
) -> Row:
    named = dict(zip(header, cells, strict=False))
    if any(cells[len(header) :]) or not set(columns) <= set(named):
        raise GazeError(
            f"{place} has {len(cells)} cells but the header has {len(header)}. "
            "Give one value a column, and quote any that holds the separator."
        )
    if repeated := [column for column in columns if header.count(column) > 1]:
        raise GazeError(f"{place}: the header has {repeated[0]} twice. Keep one such column.")
    return Row(named, place, delimiter == ";")
