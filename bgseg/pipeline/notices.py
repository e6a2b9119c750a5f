"""What a user must be told about a camera that moves."""

from bgseg.core.errors import option
from bgseg.core.frames import Frame
from bgseg.media.source import Source
from bgseg.pipeline.config import PipelineConfig
from bgseg.segmentation import subtractors
from bgseg.segmentation.alignment.motion_detector import CameraMotionDetector


class CameraMotionWarnings:
    """For one source."""

    def __init__(self, recipe: PipelineConfig, source: Source, has_masks: bool, has_tracks: bool) -> None:
        self._source, self._blind_seconds = source, 0.0
        self._consequences = []
        if has_masks and not subtractors.method_class(recipe.method).follows_camera:
            self._consequences.append(f"{recipe.method} needs a fixed one; the method adaptive follows it")
        if has_tracks and recipe.following.objects:
            self._consequences.append(f"{option('objects')} needs a fixed one")
        marks = {
            "regions": has_masks and (recipe.shaping.roi or recipe.shaping.exclude),
            "lines": has_tracks and recipe.survey.line,
            "zones": has_tracks and recipe.survey.zone,
        }
        if used := " and ".join(name for name, is_used in marks.items() if is_used):
            self._consequences.append(f"{used} keep their place in the frame, not in the scene")
        self._lookout = CameraMotionDetector()

    def note(self, frame: Frame, blind_seconds: float) -> None:
        self._blind_seconds += blind_seconds
        if self._consequences and self._lookout.sees_travel(frame):
            for consequence in self._consequences:
                self._source.report(f"the camera moves, and {consequence}")
            self._consequences = []

    def conclude(self) -> None:
        if self._blind_seconds:
            self._source.report(
                f"masks are empty for {self._blind_seconds:.2f} s in all, where frames could not be aligned"
                " (a fast move, a blank view, parallax, a cut or a switch of light)"
            )
