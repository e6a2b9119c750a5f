"""Following the camera: frames are brought to the model's place, and the model is carried along."""

import cv2
import numpy as np

from bgseg.core import homography
from bgseg.core.arrays import Array, Image, Mask
from bgseg.segmentation.alignment.warp import rim
from bgseg.segmentation.features.planes import LUMA, Planes
from bgseg.segmentation.subtractors.adaptive import view
from bgseg.segmentation.subtractors.adaptive.modes import Model, Motion
from bgseg.segmentation.subtractors.adaptive.motion_compensation import ground, tolerance
from bgseg.segmentation.subtractors.adaptive.motion_compensation.camera import CAMERA, Camera
from bgseg.segmentation.subtractors.adaptive.motion_compensation.keyframes import KeyframeStore
from bgseg.segmentation.subtractors.adaptive.motion_compensation.osd import OsdMaskEstimator
from bgseg.segmentation.subtractors.adaptive.view import FIXED_POINT_SCALE, MARGIN, Grid, Y
from bgseg.segmentation.subtractors.base import Remember

LEAST_SLIDE = 2  # pixels
MATURE = 3.0  # seconds, after which a background holds little that moves


class MotionCompensator:
    """A frame goes through `align`, perhaps `carry`, and `place`. A `gain` is its light over the model's."""

    def __init__(self, remember: Remember, grid: Grid, model: Model, motion: Motion, covered: Array) -> None:
        self._grid, self._model, self._motion, self._others = grid, model, motion, [*motion, covered]
        self.camera = Camera(remember("camera", (1,), CAMERA), grid.shape)
        self.views, self._captions = KeyframeStore(remember, grid), OsdMaskEstimator(remember, grid.shape)
        self.frame = grid.plane(np.int16, 3)  # Y, Cr and Cb, in the model's place
        self.hidden = grid.plane(np.uint8)  # the part of the model that the frame does not show
        self.leeway = grid.plane(np.uint8)
        self._planes, self._no_margin = Planes(grid.shape, MARGIN, 1), grid.plane(np.float32)
        self._sets_off = self.is_smeared = self._is_marked = False

    def reset(self, pose: Array, is_moving: bool) -> None:
        self._captions.reset()
        self.camera.reset(pose, is_moving)

    def take(self, image: Image) -> Array:
        """A frame as it lies, for a new model."""
        view.describe(self._planes.fill(image), self.frame)
        view.extend(self.frame[Y], self._no_margin)
        return self.frame

    def background(self, gain: float) -> Array:
        return ground.luma(self._model, self._grid.inside, gain)

    def align(self, image: Image, gain: float, age: float, elapsed: float) -> None:
        camera, learnt = self.camera, self._model.modes[0, Y]
        self._sets_off = camera.is_in_place
        if not (
            self._sets_off
            and camera.has_stayed(self._planes.fill(image)[LUMA], learnt, gain / FIXED_POINT_SCALE, elapsed)
        ):
            camera.follow(image, self.background(gain), age > MATURE, elapsed)

    def carry(self, image: Image, age: float, elapsed: float) -> None:
        """Bring the model to where the camera points."""
        camera, model = self.camera, self._model
        if camera.motion is None or camera.warp is None:
            return
        if self._sets_off:
            model.weights[self._grid.filling] = 0
            ground.forget(model, self._grid.inside, rim(image))
        self._captions.note_frame(image, camera.motion)
        if camera.is_distorted(elapsed):
            self.views.before_move(model, camera.pose, age)
            ground.resample(model, self._others, camera.warp.in_model(MARGIN))
            camera.note_resampling()
            ground.forget(model, self._grid.inside, rim(image))
        elif np.abs(offset := camera.offset()).max() >= LEAST_SLIDE:
            self.views.before_move(model, homography.shift(*offset), age)
            ground.slide(model, self._others, *offset.tolist())
            camera.note_slide(offset)
        self.views.recall(model)

    def place(self, image: Image, gain: float, elapsed: float) -> None:
        """Fill `frame`, `hidden` and `leeway`, and let new ground into the model."""
        model, warp, inside = self._model, self.camera.warp, self._grid.inside
        if not self.camera.is_quiet:
            self._planes.fill(warp.to_model(image) if warp else image)
        view.describe(self._planes.array, self.frame)
        if self._is_marked:
            self.hidden[:] = self.leeway[:] = self.is_smeared = False
        is_plain = self.camera.is_quiet and not self._captions.are_shown
        self._is_marked = not is_plain or bool(self.camera.slack)
        if not is_plain:
            self._hide(image, elapsed)
            if self.camera.motion is not None:
                self._allow_for_smear(gain)
            noise = model.noise[:, :, MARGIN:-MARGIN:16].mean(axis=2, dtype=np.float32)  # water lies in rows
            ground.admit(self.frame, self.hidden, np.float32(gain), noise, model, self._motion)
            view.extend(model.modes[0, Y], model.weights[0])
        if self.camera.slack:
            cv2.add(
                self.leeway[inside],
                tolerance.at_edges(self.background(1), self.camera.slack),
                self.leeway[inside],
            )
        view.extend(self.frame[Y], self._no_margin)

    def _hide(self, image: Image, elapsed: float) -> None:
        warp, inside = self.camera.warp, self._grid.inside
        blocked = self._captions.mask(elapsed)
        if self._captions.are_shown:
            trail = self._captions.trail(blocked)
            ground.forget(self._model, inside, warp.to_model(trail, cv2.INTER_NEAREST) if warp else trail)
        if not self.camera.is_in_place:
            blocked, self.hidden[self._grid.filling] = blocked | rim(image), 255
        self.hidden[inside] = warp.hidden(blocked) if warp else blocked

    def _allow_for_smear(self, gain: float) -> None:
        """New ground waits for a sharp frame."""
        inside = self._grid.inside
        smear = tolerance.from_smear(
            self.background(gain), self._planes.array[LUMA][inside], self.camera.move
        )
        if smear is not None:
            self.leeway[inside], self.is_smeared = smear, True
            self.hidden[self._model.weights[0] == 0] = 255

    def to_frame(self, soft: Mask) -> Mask:
        return self.camera.warp.to_frame(soft) if self.camera.warp else soft
