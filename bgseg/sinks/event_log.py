"""Reporting each event together with its clip."""

from collections.abc import Callable
from pathlib import Path

from bgseg.analytics.events import CompletedEvent, Event
from bgseg.media.source import Source
from bgseg.pipeline.loop import Sink
from bgseg.pipeline.results import FinalResult, FrameResult
from bgseg.sinks.clips import Clips, Report


class EventLog(Sink[FrameResult]):
    """Reports each event once its clip, whose path `name_clip` chooses, is written or has failed."""

    def __init__(
        self,
        report: Report,
        clips: Clips | None,
        name_clip: Callable[[Event], Path],
        should_report: Callable[[Event], bool] = lambda _: True,
    ) -> None:
        self._should_report = should_report
        self._report = report
        self._clips = clips
        self._name_clip = name_clip

    def begin(self, source: Source) -> None:
        """Call this before each recording is read."""
        if self._clips:
            self._clips.begin(source)

    def take(self, result: FrameResult) -> None:
        for ended in result.events:
            self.add(ended)
        if self._clips:
            self._clips.advance(result.frame, result.offset.time, result.open_event_start)

    def take_final(self, result: FinalResult) -> None:
        for ended in result.events:
            self.add(ended)

    def buffer_footage(self, source: Source, origin_time: float, open_since: float | None) -> None:
        """Read `source`, which an earlier run has analysed, so that clips can include its frames."""
        assert self._clips
        self._clips.begin(source)
        for frame in source:
            self._clips.advance(frame, origin_time, open_since)

    def add(self, ended: CompletedEvent) -> None:
        if self._should_report(ended.event):
            if self._clips:
                self._clips.add(ended, self._name_clip(ended.event), self._report)
            else:
                self._report(ended.event, None, "")

    @property
    def unreported_events(self) -> list[CompletedEvent]:
        """The events whose clips wait for the frames of their padding."""
        return self._clips.waiting_events if self._clips else []

    def wait_for_clips(self) -> None:
        """Report every event whose clip is being written."""
        if self._clips:
            self._clips.wait_for_writes()

    def close(self) -> None:
        if self._clips:
            self._clips.finish()

    def discard(self) -> None:
        if self._clips:
            self._clips.discard()
