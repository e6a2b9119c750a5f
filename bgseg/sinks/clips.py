"""Each event's clip and thumbnail."""

import contextlib
import glob
import itertools
import math
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2

from bgseg.analytics.events import LOOK_BACK, CompletedEvent, Event
from bgseg.core.arrays import Image, Shape
from bgseg.core.errors import BgsegError, describe
from bgseg.core.frame_range import TIME_TOLERANCE
from bgseg.core.frames import Frame
from bgseg.media import pictures
from bgseg.media.clips.parts import ClipPart, ClipSource
from bgseg.media.clips.writer import write_clip
from bgseg.media.source import Source
from bgseg.sinks import drawing

Report = Callable[[Event, Path | None, str], None]  # an event with its clip, or with an error message
MAX_THUMBNAIL_STRETCH = 4.0  # bounds the size that a wrong sample aspect ratio can give


def clip_files(directory: Path, prefix: str) -> list[Path]:
    """Return the clips and thumbnails that an earlier run left in `directory`, finished or not."""
    name = rf"{re.escape(prefix)}\d+\.(mp4|jpg)"
    pattern = re.compile(rf"{name}|\.{name}\.\w{{8}}\.part")
    return (
        [path for path in directory.iterdir() if pattern.fullmatch(path.name)] if directory.is_dir() else []
    )


class _ClipRequest(NamedTuple):
    ended: CompletedEvent
    path: Path
    report: Report


class Clips:
    """Writes each event's clip in a background thread, once the frames of its padding are analysed.

    Packets are buffered in a hidden directory in `directory`, since the system's may be in memory.
    """

    def __init__(self, padding: float, directory: Path, prefix: str = "") -> None:
        self._padding = padding
        self._directory = directory
        self._scratch_prefix = f".{prefix}-tape-"  # stored: a later run removes what a killed one has left
        self._scratch_directory: Path | None = None
        self._created_directories: list[Path] = []
        self._sources: deque[ClipSource] = deque()
        self._next_source: ClipSource | None = None
        self._shape: Shape | None = None
        self._time = -math.inf  # of the last analysed frame
        self._waiting: deque[_ClipRequest] = deque()
        self._writes: deque[tuple[_ClipRequest, Future[str]]] = deque()
        self._executor = ThreadPoolExecutor(1)

    @property
    def waiting_events(self) -> list[CompletedEvent]:
        return [request.ended for request in self._waiting]

    def begin(self, source: Source) -> None:
        """Call this before each recording is read."""
        if not self._scratch_directory:
            directory = self._directory
            self._created_directories = [
                path for path in (directory, *directory.parents) if not path.exists()
            ]
            directory.mkdir(parents=True, exist_ok=True)
            for stale in directory.glob(f"{glob.escape(self._scratch_prefix)}????????"):
                shutil.rmtree(stale, ignore_errors=True)
            self._scratch_directory = Path(tempfile.mkdtemp("", self._scratch_prefix, directory)).absolute()
        if self._next_source:  # it had no frames
            self._next_source.close()
        self._next_source = ClipSource(source, self._scratch_directory)

    def add(self, ended: CompletedEvent, path: Path, report: Report) -> None:
        self._waiting.append(_ClipRequest(ended, path, report))

    def advance(self, frame: Frame, origin: float, open_since: float | None) -> None:
        """Call this for each analysed frame. `origin + frame.time` is its time on the clock of the events."""
        if self._shape not in (None, frame.shape):  # one clip cannot hold two sizes
            self.finish()
            while self._sources:
                self._sources.popleft().close()
        self._shape = frame.shape
        if self._next_source:
            self._next_source.origin = origin
            self._sources.append(self._next_source)
            self._next_source = None
        self._sources[-1].advance(frame.time)
        self._time = origin + frame.time
        if self._waiting:
            self._submit_until(self._time - self._sources[-1].delay)
        while self._writes and self._writes[0][1].done():
            self._report_oldest()
        requests = [*self._waiting, *(request for request, _ in self._writes)]
        starts = [self._time - LOOK_BACK, *(request.ended.event.start_time for request in requests)]
        self._evict(min(*starts, math.inf if open_since is None else open_since) - self._padding)

    def _evict(self, time: float) -> None:
        time -= 2 * TIME_TOLERANCE  # a clip's range is wider by the tolerance
        while len(self._sources) > 1 and self._sources[1].origin <= time:
            self._sources.popleft().close()
        self._sources[0].evict(time)

    def _submit_until(self, time: float) -> None:
        """Start to write the clips that end by `time`."""
        while self._waiting and self._waiting[0].ended.event.end_time + self._padding <= time:
            request = self._waiting.popleft()
            start_time = request.ended.event.start_time - self._padding
            end_time = request.ended.event.end_time + self._padding
            parts = itertools.chain(*[source.select_parts(start_time, end_time) for source in self._sources])
            self._writes.append((request, self._executor.submit(_write_files, request, parts)))

    def _report_oldest(self) -> None:
        request, future = self._writes.popleft()
        error_message = future.result()
        request.report(request.ended.event, None if error_message else request.path, error_message)

    def finish(self) -> None:
        self._submit_until(math.inf)
        self.wait_for_writes()

    def wait_for_writes(self) -> None:
        """Call this at the end of a recording. Only clips whose padding is incomplete go on waiting."""
        self._submit_until(self._time)
        while self._writes:
            self._report_oldest()

    def discard(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        for source in filter(None, (*self._sources, self._next_source)):
            source.close()
        if self._scratch_directory:
            shutil.rmtree(self._scratch_directory, ignore_errors=True)
        for directory in self._created_directories:
            with contextlib.suppress(OSError):  # it holds clips
                directory.rmdir()


def _get_peak_image(peak: Frame, parts: list[ClipPart]) -> Image:
    """Return a new image of `peak`. Decoding its GOP from `parts` is quicker than seeking in a long file."""
    for part in parts if peak.picture.is_released else ():
        is_in_part = part.time_range[0] - TIME_TOLERANCE <= peak.time <= part.time_range[1] + TIME_TOLERANCE
        if is_in_part and (image := part.decode_image(peak.time)) is not None:
            return image
    return peak.image.copy()


def _write_files(request: _ClipRequest, lazy_parts: Iterable[ClipPart]) -> str:
    """Write the thumbnail and the clip. Return an error message, which is empty on success."""
    event = request.ended.event
    try:
        request.path.parent.mkdir(parents=True, exist_ok=True)
        parts = list(lazy_parts)
        ratio = parts[0].source.sample_aspect_ratio if parts else 1
        thumbnail = drawing.frame_boxes(_get_peak_image(request.ended.peak, parts), request.ended.boxes)
        width = math.ceil(thumbnail.shape[1] * min(ratio, MAX_THUMBNAIL_STRETCH) - 1e-6)
        thumbnail = cv2.resize(thumbnail, (width, len(thumbnail)), interpolation=cv2.INTER_AREA)
        pictures.write_picture(request.path.with_suffix(".jpg"), thumbnail)
        write_clip(parts, request.path, event.start_time, event.end_time)
    except (BgsegError, OSError) as error:
        return f"the event at frame {event.start_frame} has no clip: {describe(error).rpartition(': ')[2]}"
    return ""
