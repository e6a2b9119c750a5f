"""The part of a recipe that decides the masks, and that a saved model keeps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bgseg.core.arrays import Array, Image, Shape
from bgseg.core.errors import ParameterError
from bgseg.core.frame_range import File, Levels
from bgseg.core.frames import as_bgr
from bgseg.core.params import ConfigSection, Number, ParameterType, param
from bgseg.media.levels import find_levels, mapped
from bgseg.media.pictures import decode_deep
from bgseg.segmentation.cleanup import Step, Steps
from bgseg.segmentation.regions import MaskRegion, Region, Regions

AUTO = "auto"


@dataclass(frozen=True, eq=False)
class EmptySceneImage:
    image: Image
    path: Path | None = None
    stored: Array | None = None  # if it has more than 8 bits

    def check_shape(self, frames: Shape) -> None:
        if self.image.shape[:2] != frames:
            size = f"{self.image.shape[1]}x{self.image.shape[0]}"
            raise ParameterError(
                f"{self}: the empty scene is {size} but the frames are {frames[1]}x{frames[0]}"
            )

    def under(self, levels: Levels) -> EmptySceneImage:
        """A deep picture is mapped as the footage is."""
        if self.stored is None:
            return self
        return EmptySceneImage(mapped(self.stored, levels), self.path)

    def __str__(self) -> str:
        return str(self.path or "<array>")


@dataclass(frozen=True)
class EmptySceneType(ParameterType):
    folder: Path = Path()
    allowed = "an image of the frames' size, or none"

    def parse(self, value: Any) -> EmptySceneImage | None:
        if isinstance(value, EmptySceneImage | np.ndarray):
            return value if isinstance(value, EmptySceneImage) else EmptySceneImage(as_bgr(value).copy())
        if not (path := File(self.folder, "image").parse(value)):
            return None
        if (stored := decode_deep(path)).dtype == np.uint8:
            return EmptySceneImage(as_bgr(stored), path)
        return EmptySceneImage(mapped(stored, find_levels([stored])[0]), path, stored)

    def plain(self, value: EmptySceneImage | None) -> str | None:
        return str(value) if value else None

    def bind_base_directory(self, base_directory: Path) -> EmptySceneType:
        return EmptySceneType(base_directory)


@dataclass(frozen=True)
class SegmentationConfig(ConfigSection):
    """What every method's masks go through."""

    cleanup: tuple[Step, ...] = param("cleanup", "none", Steps(), "steps that tidy the mask, in order")
    scale: Any = param(
        "scale",
        AUTO,
        Number(0.01, 1, word=AUTO),
        "process at this share of the size; auto is 1, but less for events",
    )
    roi: tuple[Region, ...] = param("roi", (), Regions(), "look only here")
    exclude: tuple[Region, ...] = param("exclude", (), Regions(), "never look here")
    empty_scene: EmptySceneImage | None = param(
        "empty_scene", None, EmptySceneType(), "start from this picture of the scene with nothing in it"
    )


@dataclass(frozen=True)
class SegmenterConfig:
    method: str
    params: ConfigSection
    shaping: SegmentationConfig

    @property
    def files(self) -> list[Path]:
        given = *self.shaping.roi, *self.shaping.exclude, self.shaping.empty_scene
        return [
            image.path for image in given if isinstance(image, MaskRegion | EmptySceneImage) and image.path
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"method": self.method, **self.params.to_dict(), **self.shaping.to_dict()}
