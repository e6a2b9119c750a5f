"""Noticing that the model no longer fits the scene: a cut, a moved camera, a light switch, infrared."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.segmentation.subtractors.adaptive.initialization import ALIKE
from bgseg.segmentation.subtractors.adaptive.light import Light
from bgseg.segmentation.subtractors.adaptive.view import CB, CR, FIXED_POINT_SCALE

WAIT = 0.6  # seconds for which a new scene must stand before it is learnt
LONGEST_WAIT = 10.0  # after this long it is learnt even if it never stands still
MOST_CHANGED = 0.7
LARGEST_LOG_GAIN = 0.7  # beyond double or half the light, too much is clipped or lost to noise
SUDDEN = 0.4  # a rise in the changed share, from one frame to the next, that no object causes
STANDING = 0.7  # the share of the frame that must have stood still, after a change that was not sudden
STEP = 8
SURE_FOOTING, CALM = 0.3, 2.5  # seconds for which frames must line up, or else show no change at all
OUTLINE = 12, 16, 3
FOOTING = np.dtype([("wait", np.float64), ("calm", np.float64), ("outline", np.uint8, OUTLINE)])
WATCH = np.dtype([("changed", np.float64), ("lost", np.float64), ("sudden", np.int64)])


def _sample(frame: Array, background: Array) -> tuple[Array, Array]:
    return frame[:, ::STEP, ::STEP], background[:, ::STEP, ::STEP] / np.float32(FIXED_POINT_SCALE)


def _is_unfamiliar(changed: float, light: Light, frame: Array, background: Array) -> bool:
    """`changed` is the share of pixels that match no mode of the background."""
    if changed > MOST_CHANGED or abs(light.log_gain) > LARGEST_LOG_GAIN:
        return True
    if changed < 0.1:
        return False
    # One large, bright object raises the mean as a switch from infrared to colour does, but not the median.
    grey, coloured = sorted((np.abs(p[CR]) + np.abs(p[CB]) for p in _sample(frame, background)), key=np.mean)
    has_switched = coloured.mean() > max(4, grey.mean() / 0.3) and np.median(coloured) > 2 * np.median(grey)
    return (changed > 0.25 and light.agreement < 0.15) or bool(has_switched)


class SceneChangeDetector:
    """Follows for how long the frames have not fitted. All its state is in `record`, of type WATCH."""

    def __init__(self, record: Array) -> None:
        self._record, self._state = record, record[0]
        self.unfamiliar, self.agreement = False, 1.0

    @property
    def sudden(self) -> bool:
        """The whole view changed at once, which no object does."""
        return bool(self._state["sudden"])

    def reset(self) -> None:
        self._record[:] = 0

    def note_frame(
        self, changed: float, light: Light, frame: Array, background: Array, is_lost: bool
    ) -> None:
        state = self._state
        self.agreement = light.agreement
        self.unfamiliar = is_lost or _is_unfamiliar(changed, light, frame, background)
        jumped = changed - state["changed"] > SUDDEN * min(changed / MOST_CHANGED, 1)
        state["sudden"] = is_lost or (self.unfamiliar and (state["sudden"] or (jumped and not state["lost"])))
        state["changed"] = changed

    def is_new_scene(self, still: Array, elapsed: float) -> bool:
        """A new scene comes at once or stands still. A crowd or a branch that fills the view does neither."""
        state = self._state
        state["lost"] = state["lost"] + elapsed if self.unfamiliar else 0
        if state["lost"] <= max(WAIT, elapsed):
            return False
        return bool(self.sudden or state["lost"] > LONGEST_WAIT or (still >= 800 * WAIT).mean() > STANDING)


class RelocalizationState:
    """After a loss, whether the frames line up again, or the camera has stopped on a plain view."""

    def __init__(self, record: Array) -> None:
        self._state = record[0]

    @property
    def is_sought(self) -> bool:
        return bool(self._state["wait"] > 0)

    def seek(self, is_sought: bool) -> None:
        self._state["wait"], self._state["calm"] = SURE_FOOTING * is_sought, 0

    def note_frame(self, image: Image, is_lost: bool, elapsed: float) -> None:
        state, outline = self._state, cv2.resize(image, OUTLINE[1::-1], interpolation=cv2.INTER_AREA)
        state["calm"] += elapsed
        if np.quantile(cv2.absdiff(outline, state["outline"]), 0.9) > ALIKE:
            state["outline"], state["calm"] = outline, 0
        state["wait"] = 0 if state["calm"] > CALM else SURE_FOOTING if is_lost else state["wait"] - elapsed
