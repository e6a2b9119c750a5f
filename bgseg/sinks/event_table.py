"""Where the events of one input go: a file or the terminal, and a folder of clips."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bgseg.analytics.events import Event
from bgseg.core.columns import EVENT_COLUMNS
from bgseg.core.frames import format_timecode
from bgseg.core.paths import direct, shortened
from bgseg.core.tables import open_rows
from bgseg.media.source import Source
from bgseg.pipeline.loop import Sink
from bgseg.sinks.clips import Clips, clip_files
from bgseg.sinks.path_validation import OutputPathValidator

COLUMNS = ("event", *EVENT_COLUMNS, "clip")
_LINE = "{:>5}  {:<12}  {:<12}  {:>8}  {:>11}  {:>9}  {:>9}  {}"
_HEADING = _LINE.format(
    "event", "start", "end", "duration", "start_frame", "end_frame", "peak_area", "x,y,w,h"
)


class EventTable(Sink[Any]):
    """As a consumer it only opens and closes the table, so that no events still give an empty one."""

    def __init__(self, path: Path | None, show: Callable[[str], None] | None) -> None:
        self._path = path
        self._rows, self._show = open_rows(path, COLUMNS) if path else None, show
        self._started, self._numbers = False, itertools.count(1)
        self._stale: list[Path] = []
        self.clips: Clips | None = None
        self.events: list[dict[str, Any]] = []

    def write_clips(
        self, source: Source, folder: Path, padding: float, reserved: OutputPathValidator
    ) -> None:
        self._folder, self._prefix = direct(folder), f"{shortened(source.title, 100)}_event"
        if self._path:  # the clip column makes the table non-ASCII if these are
            self._rows = open_rows(self._path, COLUMNS, [str(self._folder), self._prefix])
        self._stale = clip_files(self._folder, self._prefix)
        reserved.folder(folder, self._prefix, [path for path in self._stale if path.suffix != ".part"])
        self.clips, self._source = Clips(padding, self._folder, self._prefix), source

    def name_clip(self, _: Event) -> Path:
        return self._folder / f"{self._prefix}{next(self._numbers):04d}.mp4"

    def take(self, result: Any) -> None:
        if not self._started:
            self._started = True
            for path in self._stale:
                path.unlink(missing_ok=True)
            if self._rows:
                self._rows.add([])
            if self._show:
                self._show(_HEADING)

    def add(self, event: Event, clip: Path | None, fault: str) -> None:
        if fault:
            self._source.report_damage(fault)
        row = (len(self.events) + 1, *event, clip and str(clip))
        self.events.append(dict(zip(COLUMNS, row, strict=True)))
        if self._rows:
            self._rows.add([row])
        if self._show:
            times = (
                format_timecode(event.start_time),
                format_timecode(event.end_time),
                f"{event.duration:.2f}",
            )
            self._show(
                _LINE.format(row[0], *times, *event[:2], event.peak_area, ",".join(map(str, event[-4:])))
            )

    def close(self) -> None:
        if self._rows:
            self._rows.close()

    def discard(self) -> None:
        if self._rows:
            self._rows.discard()
