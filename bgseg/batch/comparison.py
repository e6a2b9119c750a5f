"""The table of a batch with several methods."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bgseg.batch.records import STATE_FOLDER, Record
from bgseg.core.files import write_with_folders
from bgseg.core.tables import csv_bytes, text_table
from bgseg.evaluation import metrics
from bgseg.sinks.path_validation import OutputPathValidator


class MethodTable:
    """Each sequence's F-measure by method. An input with no score shows its status."""

    def __init__(self, folder: Path, overwrite: bool, read: Sequence[Path]) -> None:
        self._sign = folder / STATE_FOLDER / "methods"  # the table here is ours
        self.path = OutputPathValidator(read, overwrite or self._sign.exists()).file(folder / "methods.csv")

    def write(self, results: Mapping[str, Sequence[Record]]) -> str:
        """Returns the same table as text."""
        lines = list(zip(*results.values(), strict=True))
        rows: list[list[Any]] = [
            [line[0].name, *(r.scores["f_measure"] if r.scores else r.status for r in line)] for line in lines
        ]
        # A mean over other sequences for each method would not compare.
        if scored := [[r.scores or {} for r in line] for line in lines if all(r.scores for r in line)]:
            rows.append(
                ["mean", *(metrics.mean(column)["f_measure"] for column in zip(*scored, strict=True))]
            )
        write_with_folders(self._sign, b"")
        write_with_folders(self.path, csv_bytes([("sequence", *results), *rows]))
        return text_table(("sequence", *results), rows)
