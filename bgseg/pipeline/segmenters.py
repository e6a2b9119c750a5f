"""The background models of one pipeline."""

import dataclasses

from bgseg.core.arrays import Shape
from bgseg.core.frame_range import Levels
from bgseg.pipeline.config import PipelineConfig
from bgseg.segmentation.reduced import ReducedSegmenter
from bgseg.segmentation.segmenter import Segmenter


class SegmenterPool:
    """One segmenter for each scale, since events may use a smaller one than masks and tracks.

    They exist before the pipeline does, so that saved models can be loaded into them.

    Attributes:
        main: The segmenter at the configured scale.
    """

    def __init__(self, config: PipelineConfig, threads: int | None) -> None:
        self.config = config
        self.main = Segmenter(config.settings, threads, config.reading.fps)
        self._threads = threads
        self._by_scale = {self.main.settings.shaping.scale: self.main}

    @property
    def restored_shape(self) -> Shape | None:
        """The frame shape of the models that are already loaded or trained, if there is one."""
        return next((segmenter.shape for segmenter in self._by_scale.values() if segmenter.shape), None)

    def get_segmenter(self, scale: float) -> Segmenter:
        if scale not in self._by_scale:
            settings = self.config.replacing(scale=scale).settings
            self._by_scale[scale] = ReducedSegmenter(settings, self._threads, self.config.reading.fps)
        return self._by_scale[scale]

    def map_empty_scene(self, levels: Levels | None) -> None:
        """Map a 16-bit `empty_scene` with the footage's `levels`, which are known only at its first frame."""
        empty_scene = self.config.shaping.empty_scene
        if empty_scene and levels:
            self.config = self.config.replacing(empty_scene=empty_scene.under(levels))
            for segmenter in self._by_scale.values():
                shaping = segmenter.settings.shaping.replace_values(
                    {"empty_scene": empty_scene.under(levels)}
                )
                segmenter.settings = dataclasses.replace(segmenter.settings, shaping=shaping)
