"""Backgrounds that are out of sight: where the camera has looked, and scenes before a cut or a switch."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.core.homography import IDENTITY, inverse, project, reach, shift
from bgseg.segmentation.alignment import registration
from bgseg.segmentation.subtractors.adaptive.modes import HISTORY, Model
from bgseg.segmentation.subtractors.adaptive.motion_compensation import ground
from bgseg.segmentation.subtractors.adaptive.view import FIXED_POINT_SCALE, MARGIN, Grid, Y
from bgseg.segmentation.subtractors.base import Remember

VIEWS = 16
PLANES = 7  # bytes: Y, Cr and Cb, the three kinds of noise, and the seconds for which it was seen
STEPS = np.array(
    [FIXED_POINT_SCALE] * 3 + [FIXED_POINT_SCALE / 4] * 3 + [0.1 / HISTORY]
)  # of the model's values, in one of a byte
ZEROS = 0, 128, 128, 0, 0, 0, 0
SPACING, SAME = 0.33, 0.2  # of the frame: the travel between two views, and that within which one is replaced
LOOKOUT = 0.75 * MARGIN  # pixels of travel, after which the margin is filled again
LEAST_OVERLAP = 0.3
MOST_MISFIT, BETTER = 0.15, 0.7
# Views that are linked by the camera's motion share a scene's number. A pose leads from the model to one.
VIEW = np.dtype([("pose", np.float64, (3, 3)), ("scene", np.int64), ("stamp", np.int64), ("age", np.float64)])
ATLAS = np.dtype([("scene", np.int64), ("unstored", np.float64, (3, 3)), ("unsought", np.float64, (3, 3))])


def _misfit(seen: Array, learnt: Array) -> float:
    """Of two thumbnails, with a change of exposure counting little."""
    gain = np.median(ratios := seen - learnt)
    return float(np.abs(ratios - gain).clip(max=0.3).mean() + 0.1 * abs(gain))


class KeyframeStore:
    """At most VIEWS, of which the oldest goes first."""

    def __init__(self, remember: Remember, grid: Grid) -> None:
        self._pictures = [remember(f"view{index}", (PLANES, *grid.shape), np.uint8) for index in range(VIEWS)]
        self._facts, self._atlas = remember("views", (VIEWS,), VIEW), remember("atlas", (1,), ATLAS)[0]
        self._grid = grid
        self._scale = max(grid.shape)

    def _linked(self) -> Array:
        return np.flatnonzero((self._facts["scene"] == self._atlas["scene"]) & (self._facts["stamp"] > 0))

    def begin_scene(self) -> None:
        self._atlas["scene"] = self._facts["scene"].max() + 1
        self._atlas["unstored"], self._atlas["unsought"] = shift(self._scale, 0), IDENTITY

    def store(self, model: Model, age: float, spared: int | None = None) -> None:
        facts, inside = self._facts, self._grid.inside
        same = (i for i in self._linked() if reach(facts["pose"][i], self._grid.shape) < SAME * self._scale)
        index = next(i for i in (*same, *facts["stamp"].argsort(kind="stable")) if i != spared)
        planes = *model.modes[0], *model.noise, model.weights[0]
        for stored, plane, step, zero in zip(self._pictures[index], planes, STEPS, ZEROS, strict=True):
            stored[:] = cv2.convertScaleAbs(plane[inside], alpha=1 / step, beta=zero)
        facts[index] = IDENTITY, self._atlas["scene"], facts["stamp"].max() + 1, age
        self._atlas["unstored"] = IDENTITY

    def before_move(self, model: Model, move: Array, age: float) -> None:
        """`move` leads from the model's present place to its next."""
        if reach(self._atlas["unstored"], self._grid.shape) > SPACING * self._scale:
            self.store(model, age)
        self._carry(inverse(move))

    def _carry(self, back: Array) -> None:
        back = back / np.cbrt(np.linalg.det(back))
        self._facts["pose"][self._linked()] @= back
        for name in ("unstored", "unsought"):
            self._atlas[name] = self._atlas[name] @ back

    def recall(self, model: Model) -> None:
        """Fill unknown ground, margin included, from the view that has most of it."""
        shape, step = self._grid.shape, MARGIN // 2
        if reach(self._atlas["unsought"], shape) < LOOKOUT:
            return
        self._atlas["unsought"] = IDENTITY
        is_unknown = model.weights[0, step // 2 :: step, step // 2 :: step] == 0
        points = np.indices(is_unknown.shape)[::-1].transpose(1, 2, 0) * step + step // 2 - MARGIN
        offers = {}
        for index in self._linked():
            places = project(self._facts["pose"][index], points)
            has = ((places >= 0) & (places < shape[::-1])).all(axis=2)
            if (has & is_unknown).any() and (has & ~is_unknown).mean() > LEAST_OVERLAP * (~is_unknown).mean():
                offers[index] = np.count_nonzero(has & is_unknown), self._facts["stamp"][index]
        if not offers:
            return
        index = max(offers, key=offers.__getitem__)
        ours = ground.luma(model, self._grid.inside)
        theirs = self._pictures[index][Y]
        # The chain of motions has drifted, and the exposure may have changed.
        if match := registration.register(ours, theirs, self._facts["pose"][index]):
            self._facts["pose"][index] = match.homography
            (x, y), (u, v) = (
                p.T.astype(int) for p in (match.points, project(match.homography, match.points))
            )
            here, there = (cv2.blur(picture, (9, 9)) + np.float32(4) for picture in (ours, theirs))
            self._paste(
                index, model, np.median(here[y, x] / there[v.clip(0, shape[0] - 1), u.clip(0, shape[1] - 1)])
            )

    def _paste(self, index: int, model: Model, gain: float) -> None:
        placing, size = self._facts["pose"][index] @ shift(-MARGIN, -MARGIN), self._grid.padded[::-1]

        def placed(plane: Array, interpolation: int, border: int = cv2.BORDER_REPLICATE) -> Array:
            return cv2.warpPerspective(
                plane, placing, size, None, interpolation | cv2.WARP_INVERSE_MAP, border
            )

        *planes, seconds = self._pictures[index]
        seconds = placed(seconds, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        where = np.flatnonzero((model.weights[0] == 0) & (seconds > 0))
        for kind, (target, plane) in enumerate(zip((*model.modes[0], *model.noise), planes, strict=True)):
            values = placed(plane, cv2.INTER_LINEAR if kind < 3 else cv2.INTER_NEAREST).ravel()[where]
            values = (values - np.float32(ZEROS[kind])) * (STEPS[kind] * (gain if kind < 3 else 1))
            target.ravel()[where] = values.clip(-255 * FIXED_POINT_SCALE, 255 * FIXED_POINT_SCALE)
        model.weights.reshape(len(model.weights), -1)[:, where] = 0
        model.weights[0].ravel()[where] = seconds.ravel()[where] * STEPS[-1]

    def recognise(self, image: Image, background: Array | None) -> tuple[int, Array] | None:
        """The view that fits the frame, and better than the model does; and its shift to the frame."""
        if not (stored := np.flatnonzero(self._facts["stamp"])).size:
            return None
        seen, best = registration.thumbnail(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)), None
        least = MOST_MISFIT
        if background is not None:
            least = min(least, BETTER * _misfit(seen, registration.thumbnail(background)))
        for index in stored:
            learnt = registration.thumbnail(self._pictures[index][Y])
            for share in (np.zeros(2), registration.find_shift(learnt, seen)):
                right, down = np.rint(share * registration.THUMBNAIL).astype(int)
                overlap = np.s_[max(down, 0) : len(seen) + down, max(right, 0) : seen.shape[1] + right]
                misfit = _misfit(seen[overlap], np.roll(learnt, (down, right), (0, 1))[overlap])
                # A small overlap fits more easily by chance, and so does a plain view.
                misfit *= seen.size / seen[overlap].size
                if misfit < min(least, BETTER * _misfit(seen[overlap], np.median(seen[overlap]))):
                    least, best = misfit, (int(index), shift(*share * self._grid.shape[::-1]))
        return best

    def enter(self, index: int, model: Model) -> float:
        """Make a view the model, and return its age."""
        self._atlas["scene"] = self._facts["scene"][index]
        self._carry(inverse(self._facts["pose"][index]))
        self._facts["pose"][index] = self._atlas["unstored"] = IDENTITY
        self._atlas["unsought"] = shift(self._scale, 0)
        model.weights[:] = 0
        self._paste(index, model, 1)
        return float(self._facts["age"][index])
