"""Choosing and connecting the stages that the requested outputs need."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

from bgseg.analytics.events import MotionEventDetector
from bgseg.analytics.trajectories import TrackAnalytics
from bgseg.core.errors import ParameterError, option
from bgseg.core.frames import Frame
from bgseg.media.source import Source
from bgseg.pipeline.config import PipelineConfig
from bgseg.pipeline.pipeline import Pipeline
from bgseg.pipeline.reading import event_scale, reduction
from bgseg.pipeline.results import RequestedOutputs
from bgseg.pipeline.segmenters import SegmenterPool
from bgseg.pipeline.stages.analytics import AnalyticsStage
from bgseg.pipeline.stages.events import EventStage
from bgseg.pipeline.stages.frame_skipping import FrameSkippingEventStage
from bgseg.pipeline.stages.segmentation import ReducedSegmentationStage, SegmentationStage
from bgseg.pipeline.stages.tracking import ArenaStage, BlobTrackingStage, SingleObjectStage, TrackingStage
from bgseg.segmentation.reduced import ReducedSegmenter
from bgseg.segmentation.scaling import Scaling
from bgseg.tracking.config import Area

# The defaults of `max_output_latency`, in seconds.
STORED_INPUT_LATENCY = 60.0
LIVE_INPUT_LATENCY = 3.0


class InputInfo(NamedTuple):
    source: Source
    first_frame: Frame
    report_notice: Callable[[str], None]


def build_pipeline(
    config: PipelineConfig, info: InputInfo, requested: RequestedOutputs, segmenters: SegmenterPool
) -> Pipeline:
    """Return the stages for `requested`. The caller initializes the backgrounds of `Pipeline.segmenters`."""
    segmentation = SegmentationStage(segmenters.main)
    analytics = None
    if RequestedOutputs.TRACKS in requested:
        surveyor = TrackAnalytics(config.survey, info.first_frame.shape, info.source.sample_aspect_ratio)
        analytics = AnalyticsStage(_build_tracking(config, info, segmentation), surveyor)
    blob_tracking = (
        analytics.tracking if analytics and isinstance(analytics.tracking, BlobTrackingStage) else None
    )
    events = None
    if RequestedOutputs.EVENTS in requested:
        events = _build_events(config, info, segmenters, segmentation, blob_tracking)
    has_masks = RequestedOutputs.MASKS in requested or blob_tracking is not None
    return Pipeline(info.first_frame.shape, requested, segmentation if has_masks else None, analytics, events)


def _build_tracking(
    config: PipelineConfig, info: InputInfo, segmentation: SegmentationStage
) -> TrackingStage:
    if config.chosen.box and config.following.objects:
        raise ParameterError(f"{option('box')} and {option('objects')} exclude each other; keep one")
    if config.chosen.box:
        from bgseg.tracking.single.tracker import SingleObjectTracker  # a slow import that few runs need

        return SingleObjectStage(SingleObjectTracker(config.chosen), info.first_frame)
    if config.following.objects:
        from bgseg.tracking.arena import ArenaTracker

        arena = ArenaTracker(config.following.objects, config.shaping, info.report_notice)
        arena.prime(info.source.samples())
        return ArenaStage(arena)
    max_latency = config.following.max_output_latency
    if not isinstance(max_latency, float):
        max_latency = STORED_INPUT_LATENCY if info.source.is_stored else LIVE_INPUT_LATENCY
    return BlobTrackingStage(segmentation, config.tracks, info.first_frame.shape, max_latency)


def _build_events(
    config: PipelineConfig,
    info: InputInfo,
    segmenters: SegmenterPool,
    segmentation: SegmentationStage,
    tracking: BlobTrackingStage | None,
) -> EventStage | FrameSkippingEventStage:
    """Share `segmentation` and `tracking` with the other outputs, if events use the same scale."""
    shape = info.first_frame.shape
    segmenter = segmenters.get_segmenter(event_scale(config, shape))
    if scaling := reduction(config, shape):
        assert isinstance(segmenter, ReducedSegmenter)
        return _build_frame_skipping(config, info, segmenter, scaling)
    if segmenter is not segmenters.main:
        tracking = BlobTrackingStage(SegmentationStage(segmenter), config.tracks, shape)
    tracking = tracking or BlobTrackingStage(segmentation, config.tracks, shape)
    return EventStage(tracking, MotionEventDetector(config.events, config.tracks.lost_track_timeout))


def _build_frame_skipping(
    config: PipelineConfig, info: InputInfo, segmenter: ReducedSegmenter, scaling: Scaling
) -> FrameSkippingEventStage:
    pixel_area = math.prod(scaling.zoom)
    min_area, max_area = (
        area if area.is_percentage else Area(area.amount / pixel_area, False)
        for area in (config.tracks.min_area, config.tracks.max_area)
    )
    tracker_config = dataclasses.replace(config.tracks, min_area=min_area, max_area=max_area)
    segmentation = ReducedSegmentationStage(segmenter, scaling)
    tracking = BlobTrackingStage(segmentation, tracker_config, scaling.shape, pixel_area=pixel_area)
    stage = EventStage(
        tracking, MotionEventDetector(config.events, config.tracks.lost_track_timeout, scaling.zoom)
    )
    return FrameSkippingEventStage(stage, segmentation, config.events.min_length, not info.source.runs_ahead)
