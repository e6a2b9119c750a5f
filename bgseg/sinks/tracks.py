"""Tracks, crossings and summaries as rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from bgseg.analytics.lines import Line
from bgseg.analytics.trajectories import FrameAnalytics, summary_columns
from bgseg.core.columns import BOX_COLUMNS, CROSSING_COLUMNS
from bgseg.core.tables import JsonRows, RowFile, open_rows
from bgseg.detection.boxes import Box
from bgseg.pipeline.config import PipelineConfig
from bgseg.pipeline.loop import Sink
from bgseg.pipeline.results import FinalResult, FrameResult

TABLE_SUFFIXES = (".csv", ".json")
TRACK_SUFFIXES = (".txt", *TABLE_SUFFIXES)


class TrackSink(Sink[FrameResult]):
    """Takes every moment, also those that still waited at the last frame."""

    def note(self, moments: list[FrameAnalytics]) -> None:
        raise NotImplementedError

    def take(self, result: FrameResult) -> None:
        self.note(result.moments)

    def take_final(self, result: FinalResult) -> None:
        self.note(result.moments)


class TrackTableSink(TrackSink):
    def __init__(
        self, file: RowFile | JsonRows, of: Callable[[FrameAnalytics], Iterable[Iterable[Any]]]
    ) -> None:
        self._file, self._rows_of = file, of

    def note(self, moments: list[FrameAnalytics]) -> None:
        self._file.add([row for moment in moments for row in self._rows_of(moment)])

    def close(self) -> None:
        self._file.close()

    def discard(self) -> None:
        self._file.discard()


def format_mot_row(box: Box) -> tuple[float, ...]:
    """Return `box` as a MOTChallenge row: frame, id, left, top, width, height, confidence, -1, -1, -1.

    The top left pixel is (1, 1) in MOTChallenge, and (0, 0) in `box`.
    """
    left = round(box.x + 1, 2)
    top = round(box.y + 1, 2)
    return box.frame, box.id, left, top, box.w, box.h, box.confidence, -1, -1, -1


def track_rows(path: Path) -> TrackTableSink:
    if path.suffix.lower() == ".txt":
        return TrackTableSink(RowFile(path), lambda at: map(format_mot_row, at.boxes))
    return TrackTableSink(open_rows(path, BOX_COLUMNS), lambda at: at.boxes)


def crossing_rows(config: PipelineConfig, path: Path) -> TrackTableSink:
    line_names = [line.name for line in config.survey.line]
    return TrackTableSink(open_rows(path, CROSSING_COLUMNS, line_names), lambda at: at.crossings)


def summary_rows(config: PipelineConfig, path: Path) -> TrackTableSink:
    survey = config.survey
    file = open_rows(path, summary_columns(survey), [survey.units.name] if survey.units else [])
    return TrackTableSink(file, lambda at: [summary.values() for summary in at.summaries])


class CountAggregator(TrackSink):
    def __init__(self) -> None:
        self.tracks = 0
        self._crossings: Counter[tuple[str, str]] = Counter()

    def note(self, moments: Sequence[FrameAnalytics]) -> None:
        for moment in moments:
            self.tracks += len(moment.summaries)
            self._crossings.update((crossing.line, crossing.direction) for crossing in moment.crossings)

    def at(self, line: Line) -> dict[str, int]:
        return {direction: self._crossings[line.name, direction] for direction in line.directions}

    def totals(self, lines: Sequence[Line]) -> dict[str, dict[str, int]]:
        """By line and direction."""
        return {line.name: self.at(line) for line in lines}
