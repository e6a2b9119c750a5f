"""Assigning tracks, crossings and events on a camera's timeline to the recordings in which they start."""

import bisect
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bgseg.analytics.events import Event
from bgseg.analytics.trajectories import FrameAnalytics, Summary
from bgseg.batch.recording import Recording
from bgseg.batch.request import BatchRequest
from bgseg.core.columns import CROSSING_COLUMNS, EVENT_COLUMNS, to_row


class RowRouter:
    """`recordings` holds, in time order, those that can still receive a row."""

    def __init__(self, order: BatchRequest, staging_directory: Path) -> None:
        self._order = order
        self._staging_directory = staging_directory
        self.recordings: list[Recording] = []

    def find_recording(self, frame_number: int) -> Recording:
        index = bisect.bisect_right(self.recordings, frame_number, key=lambda entry: entry.origin.number)
        return self.recordings[max(index - 1, 0)]

    def list_recordings_since(self, time: float) -> list[Recording]:
        """Return the recordings that end after `time`, in seconds on the camera's timeline."""
        index = bisect.bisect_right(self.recordings, time, key=lambda entry: entry.origin.time)
        return self.recordings[max(index - 1, 0) :]

    def add_moments(self, moments: Iterable[FrameAnalytics]) -> None:
        for moment in moments:
            recording = self.find_recording(moment.number)
            if moment.boxes:
                recording.add_boxes(moment.boxes)
            if recording.paths:
                recording.paths.note([moment])
            for crossing in moment.crossings:
                recording = self.find_recording(crossing.frame)
                frame, time = recording.origin.to_local(crossing.frame, crossing.time)
                recording.add_row(
                    "crossings", to_row(CROSSING_COLUMNS, crossing._replace(frame=frame, time=time))
                )
            for summary in moment.summaries:
                self._add_summary(summary)

    def _add_summary(self, summary: Summary) -> None:
        row = dict(summary)
        first = self._localize_position(row, "first")
        last = self._localize_position(row, "last")
        first.count_track()
        if self._order.recipe.reading.continuous:
            row["end_source"] = last.record.input
        if self._order.summary:
            first.add_row("objects", row)

    def allocate_clip_path(self, event: Event) -> Path:
        recording = self.find_recording(event.start_frame)
        recording.clip_count += 1
        return self._staging_directory / f"{recording.record.name}_clips/event{recording.clip_count:04d}.mp4"

    def add_event(self, event: Event, clip_path: Path | None, clip_error: str) -> None:
        row = to_row(EVENT_COLUMNS, event)
        first = self._localize_position(row, "start")
        last = self._localize_position(row, "end")
        row["end_source"] = last.record.input
        row["clip"] = clip_path and clip_path.relative_to(self._staging_directory).as_posix()
        first.add_row("events", row)
        if clip_error:
            first.clip_error = first.clip_error or clip_error

    def _localize_position(self, row: dict[str, Any], prefix: str) -> Recording:
        """Convert `PREFIX_frame` and `PREFIX_time` in `row` to their recording's timeline, and return it."""
        frame_key = f"{prefix}_frame"
        time_key = f"{prefix}_time"
        recording = self.find_recording(row[frame_key])
        row[frame_key], row[time_key] = recording.origin.to_local(row[frame_key], row[time_key])
        return recording
