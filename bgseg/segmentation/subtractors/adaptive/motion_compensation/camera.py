"""Where the camera points: the one stage that lines each frame up with the model, in shake or in travel."""

import math

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Real, Shape
from bgseg.core.homography import IDENTITY, corners, inverse, project, reach, shift
from bgseg.kernels.jit import kernel
from bgseg.kernels.simd import LANES, broadcast, load, reduce_sum
from bgseg.segmentation.alignment.registration import (
    CAPTION_BAND,
    CAPTION_VOTE,
    SURE_SUPPORT,
    Match,
    register,
)
from bgseg.segmentation.alignment.warp import Warp
from bgseg.segmentation.subtractors.adaptive.view import MARGIN, gradient

STILL = 0.3  # pixels by which a frame may lie off the model and yet be taken as it is
STEADY, RESTING = 0.15, 0.4  # pixels a frame, and seconds for which the camera must stay below them to rest
BRISK = 0.5  # pixels a frame; a slower camera is taken to stay where no pose is found
MATURE_SUPPORT = 0.18  # enough to leave rest, once the background holds nothing that moves
LEAST_HOLDING = 0.7  # of the cells that held when the camera was last found at rest
RECHECK = 1.5  # seconds. Where no cell holds, as on water, the full search is made about this often
MOST_PARALLAX, MOST_CHANGED = 0.25, 0.15  # shares of the points, and of the pixels while there is some
TEXTURED = 15  # mean squared gradient
ROW_STEP = 5
SETTLING = 1.0  # seconds in which the speed, and with it the slack, fades
DISTORTION, LARGEST_DISTORTION = 4, 12  # pixels at the corners: on average of late, and in one frame
AIM_HISTORY = 0.5  # seconds
CAMERA = np.dtype(
    [(name, np.float64, (3, 3)) for name in ("pose", "velocity")]  # from the model, and from the last frame
    + [("distortion", np.float64, (4, 2))]
    + [(name, np.float64) for name in ("speed", "rested", "holding", "parallax")]
)


@kernel
def _holding(luma: Array, learnt: Array, gain: Real) -> float:
    """The share of the model's textured cells that the frame shows in place, along the worse axis."""
    pitch, count = luma.shape[1], LANES * (LANES // ROW_STEP)
    across = down = held_across = held_down = 0.0
    for top in range(MARGIN, len(luma) - MARGIN - LANES + 1, LANES):
        is_outer = abs(top + (LANES - len(luma)) / 2) > (0.5 - CAPTION_BAND) * (len(luma) - 2 * MARGIN)
        vote = CAPTION_VOTE if is_outer else 1
        for left in range(MARGIN + top % (2 * LANES), pitch - MARGIN - LANES + 1, 2 * LANES):  # a chequer
            d = dd = xd = yd = xx = yy = sx = sy = broadcast(0)
            for y in range(top + ROW_STEP // 2, top + LANES, ROW_STEP):
                at = y * pitch + left
                (gx, gy), change = gradient(learnt, at), load(luma, at) - gain * load(learnt, at)
                gx, gy = gain * gx, gain * gy
                d, dd, xd, yd = d + change, dd + change * change, xd + gx * change, yd + gy * change
                xx, yy, sx, sy = xx + gx * gx, yy + gy * gy, sx + gx, sy + gy
            mean, in_x, in_y = reduce_sum(d) / count, reduce_sum(xx), reduce_sum(yy)
            # One step of Lucas and Kanade's method. The gradients span two pixels.
            fits = reduce_sum(dd) - count * mean * mean < 0.25 * (in_x + in_y)
            if in_x > TEXTURED * count:
                across += vote
                held_across += vote * (fits and 2 * abs(reduce_sum(xd - mean * sx)) < STILL * in_x)
            if in_y > TEXTURED * count:
                down += vote
                held_down += vote * (fits and 2 * abs(reduce_sum(yd - mean * sy)) < STILL * in_y)
    return min((held_across + 0.5) / (across + 1), (held_down + 0.5) / (down + 1))


def _has_moved(match: Match) -> bool:
    return bool(np.hypot(*(project(match.homography, match.points) - match.points).T).mean() >= STILL)


class Camera:
    """All that lasts is in `record`, of type CAMERA. The other attributes are about the last frame."""

    def __init__(self, record: Array, shape: Shape) -> None:
        self._state, self._shape = record[0], shape
        self.reset()

    def reset(self, pose: Array = IDENTITY, is_moving: bool = False) -> None:
        state = self._state
        state["pose"], state["velocity"], state["distortion"], state["parallax"] = pose, IDENTITY, 0, 0
        state["speed"], state["rested"], state["holding"] = is_moving, 0 if is_moving else math.inf, 1
        self.warp: Warp | None = None
        self.motion: Array | None = None
        # It could not be lined up; it passed the quick test; it was found elsewhere, on weak evidence.
        self.is_lost = self.is_quiet = self.is_unsure = False
        self.move = np.zeros(2)  # (x, y) since the frame before

    @property
    def pose(self) -> Array:
        return self._state["pose"].copy()

    @property
    def is_in_place(self) -> bool:
        return self.is_resting and self._state["pose"].tobytes() == IDENTITY.tobytes()

    @property
    def is_resting(self) -> bool:
        return bool(self._state["rested"] > RESTING)

    @property
    def slack(self) -> float:
        """Pixels by which the frame may still lie off the model."""
        speed = float(self._state["speed"])
        return 0 if speed < STEADY / 2 else min(speed, 0.25 + 0.02 * speed, 0.4)

    def has_stayed(self, luma: Array, learnt: Array, gain: float, elapsed: float) -> bool:
        """The quick test, which is all that a fixed camera pays for."""
        state, holding = self._state, _holding(luma, learnt, np.float32(gain))
        if holding < LEAST_HOLDING * state["holding"] - 0.03:
            state["holding"] = max(holding, LEAST_HOLDING * state["holding"])  # so it is asked a few times
            return False
        state["holding"] += (max(holding, 0.1) - state["holding"]) * min(elapsed / RECHECK, 1)
        state["holding"] = max(holding, state["holding"])
        state["speed"] *= math.exp(-elapsed / SETTLING)
        self.warp, self.motion, self.is_lost, self.is_quiet = None, None, False, True
        return True

    def follow(self, image: Image, background: Array, is_mature: bool, elapsed: float) -> None:
        """Find the frame's pose. A young background may hold waves and objects, whose motion is their own."""
        state, before = self._state, self.pose
        match = register(background, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), state["velocity"] @ before)
        self.warp, self.motion, self.is_lost, self.is_quiet = None, None, False, False
        self.is_unsure = bool(match and match.support < (MATURE_SUPPORT if is_mature else SURE_SUPPORT))
        if self.is_resting and not (match and _has_moved(match) and not self.is_unsure):
            self.is_unsure &= bool(match and _has_moved(match))
            state["velocity"] = state["pose"] = IDENTITY
            return
        state["parallax"] = max(
            match.parallax if match else 0, state["parallax"] * math.exp(-elapsed / SETTLING)
        )
        if not match or match.parallax > MOST_PARALLAX:
            state["speed"] = max(state["speed"], BRISK * bool(match))
            self.is_lost = bool(state["speed"] >= BRISK)
            state["velocity"], state["pose"] = IDENTITY, before if self.is_lost else IDENTITY
            state["rested"] = 0 if self.is_lost else math.inf
            return
        self.motion = motion = match.homography @ inverse(before)
        self._match, self.warp = match, Warp(self._shape, *match[:3])
        self.move = np.abs(project(motion, match.points) - match.points).mean(axis=0)
        speed = float(self.move.sum())
        state["rested"] = state["rested"] + elapsed if speed < STEADY else 0
        state["speed"] = max(speed, state["speed"] * math.exp(-elapsed / SETTLING))
        # Only the steady part of the motion says where the next frame lies.
        is_steady = reach(motion @ inverse(state["velocity"]), self._shape) < reach(motion, self._shape)
        is_first = np.array_equal(state["velocity"], IDENTITY)
        state["pose"], state["velocity"] = match.homography, motion if is_steady or is_first else IDENTITY

    def doubt(self, changed: float) -> None:
        """Under parallax, one depth lines up and leaves the others changed."""
        state = self._state
        if self.warp and state["speed"] > 1.5 * BRISK and state["parallax"] > 0.4 * MOST_PARALLAX:
            self.is_lost = changed > MOST_CHANGED or self._match.support < 1 - 1.5 * MOST_PARALLAX

    def offset(self) -> Array:
        """The whole pixels (x, y) by which the middle of the model lies off that of the frame."""
        middle = np.array(self._shape[::-1]) / 2
        return np.trunc(project(self._state["pose"], middle) - middle).astype(int)

    def is_distorted(self, elapsed: float) -> bool:
        """Whether the model must be resampled, which blurs it, and so waits until it matters."""
        state, points = self._state, corners(self._shape)
        moves = project(state["pose"], points) - points - self.offset()
        state["distortion"] += (moves - state["distortion"]) * min(elapsed / AIM_HISTORY, 1)
        is_large = np.abs(state["distortion"]).max() > DISTORTION or np.abs(moves).max() > LARGEST_DISTORTION
        return self.is_resting or bool(is_large)

    def note_resampling(self) -> None:
        self._state["pose"], self._state["distortion"], self.warp = IDENTITY, 0, None
        if self.is_resting:
            self._state["velocity"], self._state["holding"] = IDENTITY, 1

    def note_slide(self, offset: Array) -> None:
        self._state["pose"] = pose = self._state["pose"] @ shift(*-offset)
        self.warp = Warp(self._shape, pose, self._match.points + offset, self._match.residuals)
