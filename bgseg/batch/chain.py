"""Processing consecutive recordings with one background model, one tracker and one event detector."""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from bgseg.analytics.events import LOOK_BACK, Event
from bgseg.batch.job import Job
from bgseg.batch.recording import Recording
from bgseg.batch.records import Record
from bgseg.batch.row_router import RowRouter
from bgseg.batch.staging import StagingDirectory
from bgseg.core.frame_range import FrameRange, Levels, Timecode
from bgseg.evaluation import layouts
from bgseg.evaluation.truth import Score, Truth
from bgseg.media import open_source
from bgseg.media.source import Source
from bgseg.media.writers import ImageDirectoryWriter, VideoWriter
from bgseg.pipeline import checkpoint, loop
from bgseg.pipeline.results import FinalResult, FrameResult
from bgseg.pipeline.runner import PipelineRunner
from bgseg.sinks.clips import Clips
from bgseg.sinks.event_log import EventLog
from bgseg.sinks.masks import ImageSink
from bgseg.sinks.track_pictures import Paths

LEASE_CHECK_SECONDS = 0.2
# An event that is older than this ends with its current recording. Extending an event in a later run cuts
# its clip again, so this bounds the cost of a run on a camera where motion never stops.
MAX_EVENT_SECONDS = 900


class _ChainSink(loop.Sink[FrameResult]):
    """Passes each frame's results to objects that outlive the recording, and checks the job's lease."""

    def __init__(self, job: Job, event_log: EventLog, router: RowRouter) -> None:
        self._lease = job.lease
        self._event_log = event_log
        self._router = router
        self._last_check_time = 0.0

    def take(self, result: FrameResult) -> None:
        if time.monotonic() > self._last_check_time + LEASE_CHECK_SECONDS:
            self._lease.check()
            self._last_check_time = time.monotonic()
        if paths := self._router.recordings[-1].paths:
            paths.allocate(result.frame.shape)
        self._router.add_moments(result.moments)
        self._event_log.take(result)

    def take_final(self, result: FinalResult) -> None:
        self._router.add_moments(result.moments)
        self._event_log.take_final(result)


class RecordingChain:
    """Call `process` for each recording, then `flush` and `commit`. No track or event ends between two."""

    def __init__(self, job: Job, draft: StagingDirectory, threads: int) -> None:
        recipe = job.order.recipe
        self._job = job
        self._order = job.order
        self._draft = draft
        self._reading = recipe.reading
        # An input with ground truth is a directory, and so the only input of its job.
        self._truth_path = layouts.truth_of(Path(job.work.entries[0].record.path))
        self._runner = PipelineRunner(
            recipe, job.order.get_requested_outputs(bool(self._truth_path)), threads, is_chained=True
        )
        self._runner.segmenters.main.take_over_opencv_threads()
        self._router = RowRouter(job.order, draft.root)
        self._clips = Clips(recipe.events.padding, draft.root) if job.order.clips else None
        self._event_log = EventLog(
            self._router.add_event, self._clips, self._router.allocate_clip_path, self._is_new
        )
        # Given the record and the local end time of an event, tells whether an earlier row covers it.
        self.is_event_listed: Callable[[Record, float], bool] = lambda record, end_time: False

    @property
    def is_idle(self) -> bool:
        """Whether no event, moving object or clip continues into the next recording."""
        pipeline = self._runner.pipeline
        return (not pipeline or pipeline.is_idle) and not self._event_log.unreported_events

    def process(self, record: Record) -> None:
        """Read the input of `record`, stage its outputs, and set its status."""
        source = open_source(record.path, self._reading)
        truth = Truth(self._truth_path, source.images) if self._truth_path else None
        score = Score(truth, source.span) if truth else None
        recording = Recording(record, self._runner.timeline.end, self._draft)
        sinks = [*self._create_sinks(recording, source), *filter(None, [score])]
        self._router.recordings.append(recording)
        self._event_log.begin(source)
        outcome = loop.run(source, self._runner, sinks)
        if outcome.interrupted:
            raise InterruptedError("stopped before its end")
        self._reading = dataclasses.replace(self._reading, levels=source.levels)  # one mapping for one model
        if recording.paths:
            analytics = self._runner.analytics
            recording.set_paths_background(analytics.tracking.get_background(), analytics.surveyor)
        self._end_recording()
        damage = source.damage + (truth.series.damage if truth else [])
        record.frames = outcome.frames
        record.seconds = round(outcome.seconds, 3)
        record.scores = score.result() if score else None
        record.status = "damaged" if damage else "ok"
        record.message = "; ".join(damage + source.notices)
        record.is_linked = not self.is_idle

    def _create_sinks(self, recording: Recording, source: Source) -> list[loop.Sink[FrameResult]]:
        stem = self._draft.root / recording.record.name
        sinks: list[loop.Sink[FrameResult]] = [_ChainSink(self._job, self._event_log, self._router)]
        if self._order.masks and Path(recording.record.path).is_dir():
            sinks.append(ImageSink(ImageDirectoryWriter(stem, "bin")))
        elif self._order.masks:
            sinks.append(ImageSink(VideoWriter(Path(f"{stem}_mask.mkv"), source)))
        if self._order.tracks:
            recording.record.tracks = 0
            recording.add_boxes([])
        if self._order.paths:
            recording.paths = Paths(self._runner, Path(f"{stem}_paths.png"))
        return sinks

    def _end_recording(self) -> None:
        pipeline = self._runner.pipeline
        assert pipeline
        end_time = self._runner.timeline.end.time
        event_start = end_time if pipeline.open_event_start is None else pipeline.open_event_start
        if end_time - event_start > MAX_EVENT_SECONDS:
            self.end_open_event()
        self._event_log.wait_for_clips()
        boxes_start = pipeline.analytics.unreported_boxes_start if pipeline.analytics else math.inf
        unfinished = self._router.list_recordings_since(boxes_start)
        for recording in self._router.recordings[: -len(unfinished)]:
            recording.write_paths()

    def end_open_event(self) -> None:
        """End the open event, if any, with the last recording. Later motion starts a new event."""
        pipeline = self._runner.pipeline
        if pipeline and pipeline.events:
            self._event_log.take_final(FinalResult([], pipeline.events.flush()))

    def _is_new(self, event: Event) -> bool:
        last = self._router.find_recording(event.end_frame)
        return not self.is_event_listed(last.record, event.end_time - last.origin.time)

    def flush(self) -> None:
        """End all tracks and events."""
        result = self._runner.flush()
        self._router.add_moments(result.moments)
        self._event_log.take_final(result)
        self._event_log.close()

    def commit(self) -> None:
        """Move all new rows and outputs to the output directory."""
        for recording in self._router.recordings:
            record = recording.record
            if record.status == "failed" or not recording.is_modified:
                continue
            recording.write_paths()
            if self._order.tracks:
                recording.count_crossings(self._runner.analytics.surveyor.lines)
            if recording.clip_error and recording.clip_error not in record.message:
                record.status = "damaged"
                record.message = "; ".join(filter(None, (recording.clip_error, record.message)))
            if record.settled:
                self._draft.amend(record)
            elif self._may_replace(record):
                self._draft.commit(dataclasses.replace(record, settled=True))
                record.settled = True
            recording.is_modified = False
        self._router.recordings = self._list_open_recordings()

    def _may_replace(self, record: Record) -> bool:
        """Return False if `record` is from a damaged read that gave fewer frames than an earlier one."""
        earlier = record.stored(self._draft.output_directory)
        if self._job.overwrite or record.status != "damaged" or not (earlier and earlier.has_results):
            return True
        return record.frames >= earlier.frames

    def _get_event_start(self) -> float | None:
        """Return the start time of the earliest event that has no row yet."""
        starts = [ended.event.start_time for ended in self._event_log.unreported_events]
        pipeline = self._runner.pipeline
        if pipeline and pipeline.open_event_start is not None:
            starts.append(pipeline.open_event_start)
        return min(starts, default=None)

    def _get_clip_start(self) -> float:
        """Return the earliest time that the clip of any event without a row can include."""
        start = self._runner.timeline.end.time - LOOK_BACK
        event_start = self._get_event_start()
        return min(start, start if event_start is None else event_start) - self._order.recipe.events.padding

    def _list_open_recordings(self) -> list[Recording]:
        start = self._get_clip_start()
        if self._runner.pipeline and self._runner.pipeline.analytics:
            start = min(start, self._runner.pipeline.analytics.unreported_objects_start)
        return self._router.list_recordings_since(start)

    def save_checkpoint(self, path: Path) -> None:
        """Write the state after the last recording to `list_checkpoint_files(path)`."""
        levels = self._reading.levels
        context = {
            "recordings": [recording.export_state() for recording in self._list_open_recordings()],
            "events": self._event_log.unreported_events,
            "levels": levels and tuple(levels),
        }
        checkpoint.save_checkpoint(self._runner, path, context)

    def load_models(self, path: Path) -> None:
        """Take only the background models from the checkpoint at `path`."""
        checkpoint.load_models(self._runner, path)

    def resume(self, path: Path, input_paths: Mapping[str, str]) -> bool:
        """Continue from the checkpoint at `path`. After False, this chain must not be used.

        Args:
            input_paths: The path of each unchanged input, by record name. Clips read their start from these.
        """
        context = checkpoint.load_checkpoint(self._runner, path)
        if context is None:
            return False
        for state in context["recordings"]:
            if not (recording := Recording.restore(state, self._draft)):
                return False
            self._router.recordings.append(recording)
        if context["levels"]:
            self._reading = dataclasses.replace(self._reading, levels=Levels(*context["levels"]))
        for ended in context["events"]:
            self._event_log.add(ended)
        if self._clips and not self._buffer_clip_footage(input_paths):
            return False
        for recording in self._router.recordings:
            recording.revert_tracks()
        return True

    def _buffer_clip_footage(self, input_paths: Mapping[str, str]) -> bool:
        """Read again what clips may need of earlier recordings. Return False if part of an event is gone."""
        event_start = self._get_event_start()
        required = [] if event_start is None else self._router.list_recordings_since(event_start)
        if any(r.record.name not in input_paths and r.record.status != "failed" for r in required):
            return False
        clip_start = self._get_clip_start()
        for recording in self._router.list_recordings_since(clip_start):
            if path := input_paths.get(recording.record.name):
                source = open_source(path, self._reading)
                offset = clip_start - recording.origin.time
                start = Timecode(offset, is_time=True) if offset > 0 else source.span.start
                part = source.part(FrameRange(start, source.span.end))
                self._event_log.buffer_footage(part, recording.origin.time, event_start)
        return True

    def warm_up(self, path: str) -> None:
        """Let each background model that no checkpoint has restored learn from the input at `path`."""
        self._runner.warm_up(open_source(path, self._reading).part(self._reading.span))

    def close(self) -> None:
        self._event_log.discard()
