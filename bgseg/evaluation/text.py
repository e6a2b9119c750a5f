"""Scores as rows and as tables for the terminal."""

from collections.abc import Mapping
from typing import Any

from bgseg.core.tables import csv_bytes, text_table
from bgseg.evaluation.metrics import FRAME_KEYS, METRICS, SCORE_KEYS

SHOWN = [key for key in METRICS if key != "f1"]  # f1 is f_measure


def is_data_set(result: Mapping[str, Any]) -> bool:
    return "overall" in result


def overall_f(result: Mapping[str, Any]) -> float | None:
    return (result["overall"] if is_data_set(result) else result)["f_measure"]


def _sections(result: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    overall = {"mean of sequences": result["overall"], "mean of categories": result["mean_of_categories"]}
    return {"sequence": result["sequences"], "category": result["categories"], "overall": overall}


def as_text(result: Mapping[str, Any]) -> str:
    if not is_data_set(result):
        return text_table(("measure", "value"), [(key, result[key]) for key in SCORE_KEYS])
    tables = []
    for level, rows in _sections(result).items():
        keys = ["frames" if level == "sequence" else "sequences", *SHOWN]
        tables.append(text_table((level, *keys), [(name, *map(row.get, keys)) for name, row in rows.items()]))
    return "\n\n".join(tables)


def as_csv(result: Mapping[str, Any], name: str) -> bytes:
    sections = _sections(result) if is_data_set(result) else {"sequence": {name: result}}
    rows = [
        (level, name, row.get("sequences", 1), *map(row.get, SCORE_KEYS))
        for level, rows in sections.items()
        for name, row in rows.items()
    ]
    return csv_bytes([("level", "name", "sequences", *SCORE_KEYS), *rows])


def take_per_frame_csv(result: dict[str, Any], name: str) -> bytes:
    """Remove the per-frame counts from a result, and return them as CSV."""
    sequences = result["sequences"] if is_data_set(result) else {name: result}
    rows = [(name, *row.values()) for name, scored in sequences.items() for row in scored.pop("per_frame")]
    return csv_bytes([("sequence", *FRAME_KEYS), *rows])
