"""The external names of table columns, JSON keys and the rows of batch records. They must never change.

Each tuple names the fields of one named tuple, in order.
"""

from collections.abc import Iterable, Sequence
from typing import Any

BOX_COLUMNS = ("frame", "time", "id", "x", "y", "w", "h", "confidence", "cx", "cy", "area")
CROSSING_COLUMNS = ("line", "id", "frame", "time", "direction")
EVENT_COLUMNS = ("start_frame", "end_frame", "start_time", "end_time", "duration", "peak_area", *"xywh")
COUNT_COLUMNS = ("frames", "tp", "fp", "fn", "tn")
SKIPPED_INPUT_COLUMNS = ("input", "status", "message")


def to_row(columns: Sequence[str], values: Iterable[Any]) -> dict[str, Any]:
    return dict(zip(columns, values, strict=True))
