"""The tables that gather a batch's records: as files, and for the terminal."""

import csv
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bgseg.analytics.trajectories import summary_columns
from bgseg.batch.inputs import SkippedInput
from bgseg.batch.records import COUNTS, Record
from bgseg.batch.request import BatchRequest, differences
from bgseg.core.columns import CROSSING_COLUMNS, EVENT_COLUMNS, SKIPPED_INPUT_COLUMNS, to_row
from bgseg.core.files import write_whole
from bgseg.core.frames import format_timecode
from bgseg.core.tables import csv_bytes, text_table
from bgseg.evaluation.metrics import SCORE_KEYS

SUMMARY = "summary.csv"
EVENTS, CROSSINGS, OBJECTS = "events", "crossings", "objects"  # each is a field of a record, and a CSV file


def file_name(table: str) -> str:
    return f"{table}.csv"


def asked_of(order: BatchRequest) -> dict[str, bool]:
    has_lines = order.tracks and bool(order.recipe.survey.line)
    return {EVENTS: order.events, CROSSINGS: has_lines, OBJECTS: order.summary}


def rows_of(table: str, records: Sequence[Record]) -> list[dict[str, Any]]:
    return [{"source": r.input, **row} for r in records if r.has_results for row in getattr(r, table)]


def write_table(
    directory: Path,
    table: str,
    records: Sequence[Record],
    order: BatchRequest,
    known: Sequence[Record] | None,
) -> None:
    """Write the rows of `records` to the CSV file of `table`.

    Args:
        known: If given, the rows in the existing file that are from none of these records are kept.
    """
    columns = {
        EVENTS: (*EVENT_COLUMNS, "end_source", "clip"),
        CROSSINGS: CROSSING_COLUMNS,
        OBJECTS: summary_columns(order.recipe.survey),
    }[table]
    path = directory / file_name(table)
    rows = rows_of(table, records)
    if known is not None:
        rows = _read_unknown_rows(path, ["source", *columns[:3]], rows_of(table, known)) + rows
    # Results that were kept from other settings may have other zones.
    header = list(dict.fromkeys(["source", *columns, *(key for row in rows for key in row)]))
    write_whole(path, _csv(header, rows))


def write_summary(
    directory: Path,
    records: Sequence[Record],
    others: Sequence[SkippedInput],
    facts: dict[str, Any],
    known: Sequence[Record] | None,
) -> None:
    """Write summary.csv. `facts` are this run's settings, and `known` is as in `write_table`."""
    rows = [_summary_row(record, facts) for record in records]
    rows += [to_row(SKIPPED_INPUT_COLUMNS, row) for row in others]
    if known is not None:
        known_rows = [*rows, *({"input": record.input} for record in known)]
        unknown_rows = _read_unknown_rows(directory / SUMMARY, ["input"], known_rows)
        rows = [row for row in unknown_rows if row.get("status") in ("ok", "damaged")] + rows
    keys = SCORE_KEYS if any(SCORE_KEYS[0] in row for row in rows) else ()
    header = ("input", "status", "masks", "processed_frames", "seconds", *keys, "message", *COUNTS)
    write_whole(directory / SUMMARY, _csv(header, rows))


def _read_unknown_rows(
    path: Path, key_columns: Sequence[str], known_rows: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Return the rows of the CSV file `path` that equal none of `known_rows` in `key_columns`."""
    if not path.exists():
        return []
    known_keys = {tuple(row.values()) for row in _parse_csv(_csv(key_columns, known_rows))}
    return [
        row for row in _parse_csv(path.read_bytes()) if tuple(map(row.get, key_columns)) not in known_keys
    ]


def _parse_csv(content: bytes) -> list[dict[str, Any]]:
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig", "replace"), newline="")))


def _csv(header: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> bytes:
    return csv_bytes([header, *(map(row.get, header) for row in rows)])


def _summary_row(record: Record, facts: dict[str, Any]) -> dict[str, Any]:
    notes = [record.message]
    if changes := differences(record.recipe, facts):
        notes.append(f"made with other settings ({changes})")
    if (version := record.recipe.get("version")) != facts["version"]:
        notes.append(f"made by bgseg {version}")
    masks = (output for output in record.outputs if output in (record.name, f"{record.name}_mask.mkv"))
    return {
        **(record.scores or {}),
        "input": record.input,
        "status": record.status,
        "masks": next(masks, None),
        "processed_frames": record.frames,
        "seconds": record.seconds,
        "message": "; ".join(filter(None, notes)),
        **record.counts(),
    }


def events_text(rows: Sequence[Mapping[str, Any]], folder: Path) -> str:
    """Each clip is named by a path that opens, from `folder`, which holds the results."""
    header = ("source", "start", "duration", "peak_area", "clip")
    lines = [
        (
            row["source"],
            format_timecode(row["start_time"]),
            format_timecode(row["duration"]),
            row["peak_area"],
            row["clip"] and str(folder / row["clip"]),
        )
        for row in rows
    ]
    shown = slice(None if any(row["clip"] for row in rows) else -1)
    return text_table(header[shown], (line[shown] for line in lines))


def counts(records: Sequence[Record]) -> Counter[str]:
    """Of those `COUNTS` that were asked for."""
    found: Counter[str] = Counter()
    for record in records:
        found.update(record.counts())
    return found


def totals(records: Sequence[Record]) -> dict[str, Counter[str]]:
    """Of the crossings, by line and direction."""
    found: dict[str, Counter[str]] = {}
    for record in (record for record in records if record.has_results):
        for line, directions in record.totals.items():
            found.setdefault(line, Counter()).update(directions)
    return found
