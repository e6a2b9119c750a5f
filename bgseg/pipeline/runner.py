"""Feeding a source to a pipeline, which is built at the first frame."""

import contextlib
import functools
from collections.abc import Generator

from bgseg.core.errors import option
from bgseg.core.frames import Frame
from bgseg.core.threads import available_cores
from bgseg.media.source import Source
from bgseg.pipeline.builder import InputInfo, build_pipeline
from bgseg.pipeline.config import PipelineConfig
from bgseg.pipeline.notices import CameraMotionWarnings
from bgseg.pipeline.pipeline import Pipeline
from bgseg.pipeline.reading import read_converted, read_for_events
from bgseg.pipeline.results import FinalResult, FrameResult, RequestedOutputs
from bgseg.pipeline.segmenters import SegmenterPool
from bgseg.pipeline.stages.analytics import AnalyticsStage
from bgseg.pipeline.timeline import Timeline
from bgseg.segmentation.segmenter import scaling_of
from bgseg.segmentation.subtractors import method_class


class PipelineRunner:
    """For each source, call `begin`, then `process` with each frame that it yields, then `end`.

    Args:
        is_chained: Sources are consecutive recordings, so `end` closes no track or event. Call `flush` last.

    Attributes:
        pipeline: None until the first frame.
    """

    def __init__(
        self,
        config: PipelineConfig,
        requested: RequestedOutputs,
        threads: int | None = None,
        is_chained: bool = False,
    ) -> None:
        if threads is None and method_class(config.method).spares_a_core:
            threads = max(available_cores() - 1, 1)
        self.segmenters = SegmenterPool(config, threads)
        self.pipeline: Pipeline | None = None
        self.timeline = Timeline()
        # One object for all sources, so that stages can keep it and a checkpoint can refer to it.
        self.report_notice = lambda notice: self._source.report(notice)
        self._requested = requested
        self._threads = threads
        self._is_chained = is_chained

    @property
    def config(self) -> PipelineConfig:
        return self.segmenters.config

    @property
    def analytics(self) -> AnalyticsStage:
        """The stage of the tracks, from the first frame on."""
        assert self.pipeline
        assert self.pipeline.analytics
        return self.pipeline.analytics

    def begin(self, source: Source) -> Generator[Frame]:
        """Return the frames of `source`, which a reader thread converts as the stages need them."""
        self._source = source
        self._notices: CameraMotionWarnings | None = None
        self._look_ahead: list[Frame] = []
        self.timeline.start_recording()
        if self._requested == RequestedOutputs.EVENTS:
            return read_for_events(source, self.config, None if self.pipeline else self._look_ahead.extend)
        if self._requested in RequestedOutputs.MASKS | RequestedOutputs.CONFIDENCE:
            return read_converted(source, functools.partial(scaling_of, self.segmenters.main.settings))
        return read_converted(source, lambda _: None)

    def process(self, frame: Frame) -> FrameResult:
        flushed = self._reset_on_size_change(frame)
        pipeline = self.pipeline = self.pipeline or self._build_pipeline(frame)
        camera_frame = self.timeline.append_frame(frame, self._source.fps)
        result = pipeline.process(camera_frame, frame, self.timeline.offset)
        self._check_camera_motion(pipeline, frame)
        if flushed:
            return result._replace(
                moments=flushed.moments + result.moments, events=flushed.events + result.events
            )
        return result

    def end(self) -> FinalResult:
        if not self.pipeline or not self._notices:  # the source had no frame
            return FinalResult([], [])
        result = self.pipeline.drain() if self._is_chained else self.pipeline.flush()
        self._notices.conclude()
        areas = [stage.max_undersized_area for stage in self.pipeline.blob_trackers]
        if areas and all(areas):
            self._source.report(
                f"objects were seen, but all were under {option('min_area')} {self.config.tracks.min_area}; "
                f"the largest had {max(areas):.0f} pixels"
            )
        return result

    def flush(self) -> FinalResult:
        return self.pipeline.flush() if self.pipeline else FinalResult([], [])

    def warm_up(self, source: Source) -> None:
        """Train on `source` each background model that no checkpoint has restored. It gives no results."""
        segmenters = [s for s in self.pipeline.segmenters if not s.method] if self.pipeline else None
        if segmenters == [] or (segmenters is None and self.segmenters.restored_shape):
            return
        with contextlib.closing(self.begin(source)) as frames:
            for frame in frames:
                segmenters = self._build_pipeline(frame).segmenters if segmenters is None else segmenters
                if not segmenters:
                    return
                for segmenter in segmenters:
                    segmenter.apply_to_frame(frame)
        for segmenter in segmenters or ():
            segmenter.last_time = None

    def _reset_on_size_change(self, frame: Frame) -> FinalResult | None:
        """Start again with new models if a continuous camera has been replaced by one of another size."""
        shape = self.pipeline.shape if self.pipeline else self.segmenters.restored_shape
        if shape in (None, frame.shape) or not self._is_chained:
            return None
        result = self.flush()
        self.segmenters = SegmenterPool(self.config, self._threads)
        self.pipeline = None
        return result

    def _build_pipeline(self, first_frame: Frame) -> Pipeline:
        self.segmenters.map_empty_scene(self._source.levels)
        info = InputInfo(self._source, first_frame, self.report_notice)
        pipeline = build_pipeline(self.config, info, self._requested, self.segmenters)
        for segmenter in pipeline.segmenters:
            if not segmenter.method:
                segmenter.prime(self._look_ahead or self._source)
        self._look_ahead.clear()
        return pipeline

    def _check_camera_motion(self, pipeline: Pipeline, frame: Frame) -> None:
        segmenter = next(iter(pipeline.segmenters), None)
        if not self._notices:
            self._notices = CameraMotionWarnings(
                self.config, self._source, bool(segmenter), bool(pipeline.analytics)
            )
        self._notices.note(frame, segmenter.interval * segmenter.is_blind if segmenter else 0)
