"""The rows and outputs of one input while its job runs."""

import contextlib
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bgseg.analytics.lines import Line
from bgseg.analytics.trajectories import TrackAnalytics
from bgseg.batch.records import Record
from bgseg.batch.staging import StagingDirectory
from bgseg.core.arrays import Image
from bgseg.core.tables import csv_bytes
from bgseg.detection.boxes import Box
from bgseg.pipeline.timeline import TimelineOffset
from bgseg.sinks.track_pictures import Paths
from bgseg.sinks.tracks import format_mot_row

ROW_FIELDS = ("events", "crossings", "objects")


class Recording:
    """An input on its camera's timeline.

    A row is known only some time after its frame, so a recording receives rows while later ones are read,
    and even in a later run. Rows are only appended, so their counts describe its state at a checkpoint.
    """

    def __init__(self, record: Record, origin: TimelineOffset, draft: StagingDirectory) -> None:
        self.record = record
        self.origin = origin
        self.is_modified = True  # since its last commit
        self.clip_count = 0
        self.clip_error = ""  # why its first failed clip failed
        self.paths: Paths | None = None  # until the image of its paths is written
        self._paths_context: tuple[Image, TrackAnalytics] | None = None
        self._draft = draft
        self._tracks_name = f"{record.name}_tracks.txt"
        self._tracks_size = 0  # bytes

    def add_row(self, field: str, row: dict[str, Any]) -> None:
        """Append `row` to one of the record's `ROW_FIELDS`."""
        getattr(self.record, field).append(row)
        self.is_modified = True

    def count_track(self) -> None:
        self.record.tracks = (self.record.tracks or 0) + 1
        self.is_modified = True

    def add_boxes(self, boxes: Sequence[Box]) -> None:
        """Append MOTChallenge rows for `boxes`, which are on the camera's timeline, to the staged file."""
        path = self._draft.root / self._tracks_name
        if not path.exists():
            self._stage_tracks(path)
        rows = (format_mot_row(box._replace(frame=box.frame - self.origin.number)) for box in boxes)
        with path.open("ab") as file:
            self._tracks_size += file.write(csv_bytes(rows))
        self.is_modified = True

    def _stage_tracks(self, path: Path) -> None:
        """Create `path` with the rows that are already committed."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if self._tracks_size:
            shutil.copyfile(self._draft.output_directory / self._tracks_name, path)
        with path.open("ab") as file:
            file.truncate(self._tracks_size)

    def count_crossings(self, lines: Sequence[Line]) -> None:
        counts = Counter((row["line"], row["direction"]) for row in self.record.crossings)
        self.record.totals = {
            line.name: {direction: counts[line.name, direction] for direction in line.directions}
            for line in lines
        }

    def set_paths_background(self, background: Image, surveyor: TrackAnalytics) -> None:
        self._paths_context = background, surveyor

    def write_paths(self) -> None:
        """Write the image of its paths, if that is requested, and the recording has been read."""
        if self.paths and self._paths_context:
            self.paths.write(*self._paths_context)
            self.paths = None
            self._paths_context = None

    def export_state(self) -> dict[str, Any]:
        """Return what `restore` needs to undo all later rows."""
        record = self.record
        return {
            "name": record.name,
            "run": record.run,
            "is_failed": record.status == "failed",
            "origin": self.origin,
            "row_counts": {field: len(getattr(record, field)) for field in ROW_FIELDS},
            "track_count": record.tracks,
            "tracks_size": self._tracks_size,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], draft: StagingDirectory) -> Recording | None:
        """Return the recording as it was at `export_state`, or None if its results have been replaced."""
        record = Record(state["name"], "", "")
        stored = record.stored(draft.output_directory)
        if state["is_failed"]:
            return cls(record, state["origin"], draft)
        if not stored or not stored.has_results or stored.run != state["run"]:
            return None
        recording = cls(stored, state["origin"], draft)
        recording._tracks_size = state["tracks_size"]
        if stored.tracks is not None and recording._get_committed_tracks_size() < state["tracks_size"]:
            return None
        for field, count in state["row_counts"].items():
            del getattr(stored, field)[count:]
        stored.tracks = state["track_count"]
        recording.clip_count = len(stored.events)
        return recording

    def revert_tracks(self) -> None:
        """After `restore`, stage the track file again if it has rows from after the checkpoint."""
        if self.record.tracks is not None and self._get_committed_tracks_size() > self._tracks_size:
            self.add_boxes([])

    def _get_committed_tracks_size(self) -> int:
        with contextlib.suppress(OSError):
            return (self._draft.output_directory / self._tracks_name).stat().st_size
        return -1
