"""Rows of results: as CSV files that grow by whole rows, and as text for the terminal."""

import codecs
import contextlib
import csv
import io
import json
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from bgseg.core.files import naming, partial_path, remove_partials


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.8f}".rstrip("0").rstrip(".")
    # A spreadsheet would run a name that starts like a formula.
    if isinstance(value, str):
        return ("'" if value.lstrip().startswith(tuple("=+-@")) else "") + printable(value)
    return value


def _encode_rows(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _select_bom(content: bytes) -> bytes:
    """Excel decodes a CSV file as UTF-8 only if it starts with a BOM. ASCII `content` needs none."""
    return b"" if content.isascii() else codecs.BOM_UTF8


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    """Encode a complete CSV file as UTF-8, with a BOM unless it is ASCII."""
    content = _encode_rows(rows)
    return _select_bom(content) + content


class RowFile:
    """A CSV file to which rows are added at once. A full disk leaves no half row.

    The BOM precedes the rows, so `text_values` must list the user-supplied strings that they can contain.
    It is written if `header` or `text_values` is not ASCII.
    """

    def __init__(self, path: Path, header: Sequence[str] = (), text_values: Iterable[str] = ()) -> None:
        self.path, self._header = path, header
        self._bom = _select_bom(_encode_rows([header, text_values]))
        self._file: io.FileIO | None = None

    def add(self, rows: Iterable[Iterable[Any]]) -> None:
        """The first call creates the file, even with no rows."""
        bom = b""
        with naming(self.path):
            if self._file is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._file = io.FileIO(self.path, "w")
                bom = self._bom
                rows = [self._header, *rows] if self._header else rows
            rest, before = bom + _encode_rows(rows), self._file.tell()
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError:
                with contextlib.suppress(OSError):
                    self._file.truncate(before)
                raise
            self.path.stat()  # rows written to a file that was removed would be lost in silence

    def close(self) -> None:
        if self._file:
            self._file.close()

    discard = close  # whole rows are valid as they stand


class JsonRows:
    """A JSON list of objects. It has its final name only once it is closed."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self.path, self._header, self._partial = path, header, partial_path(path)
        self._file: TextIO | None = None
        self._separator = ""

    def add(self, rows: Iterable[Iterable[Any]]) -> None:
        with naming(self.path):
            if self._file is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                remove_partials(self.path)
                self._file = self._partial.open("w", encoding="ascii")
                self._file.write("[")
            for row in rows:
                self._file.write(
                    f"{self._separator}\n{json.dumps(dict(zip(self._header, row, strict=True)))}"
                )
                self._separator = ","

    def close(self) -> None:
        if self._file:
            with naming(self.path), self._file:
                self._file.write("\n]\n")
            with naming(self.path):
                self._partial.replace(self.path)

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self._partial.unlink()
        with contextlib.suppress(OSError):
            if self._file:
                self._file.close()


def open_rows(path: Path, header: Sequence[str], text_values: Iterable[str] = ()) -> RowFile | JsonRows:
    """Select the format by the suffix of `path`. See RowFile for `text_values`."""
    return JsonRows(path, header) if path.suffix.lower() == ".json" else RowFile(path, header, text_values)


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Text to the left and numbers to the right."""
    rows = list(rows)
    cells = [list(header), *([_shown(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_text = [any(isinstance(row[i], str) for row in rows) for i in range(len(header))]
    return "\n".join(
        "  ".join(
            c.ljust(w) if left else c.rjust(w) for c, w, left in zip(row, widths, is_text, strict=True)
        ).rstrip()
        for row in cells
    )


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 100 else f"{value:.1f}"
    return "-" if value is None else printable(str(value))


def printable(text: str) -> str:
    """Control characters in a file name must not reach the terminal."""
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)
