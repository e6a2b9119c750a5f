"""The background of sample frames that have been lined up: in each place, the look that most agree with."""

from collections.abc import Sequence

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.segmentation.subtractors.adaptive.motion_compensation.camera import Camera

ALIKE = 6  # grey levels by which two thumbnails of the same thing differ
VOTES = np.rint(255 * np.exp(-((np.arange(256) / ALIKE) ** 2))).astype(np.uint8)
LEAST_SEEN = 0.25  # the background is taken to show in at least this share of the samples
LEAST_SHOWN = 0.7  # of the first frame; sampling ends once the camera has turned further
RIGID = 0.5
AWAY, LARGE_OBJECT = 4, 62  # pixels
QUARTILE_TO_MEAN = 2.5  # of the absolute values of normal noise


def _reduced(image: Image, factor: int) -> Image:
    size = [max(side // factor, 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _distances(images: Array, image: Image) -> Array:
    tall = images.reshape(-1, *image.shape[1:])
    differences = cv2.absdiff(tall, np.tile(image, (len(images), 1, 1)))
    return cv2.cvtColor(differences, cv2.COLOR_BGR2GRAY).reshape(images.shape[:3])


def _low_quartile(values: Array) -> Array:
    rank = int(LEAST_SEEN * len(values))
    return np.sort(values, axis=0, kind="stable")[rank].astype(np.float32)


class SampleSelector:
    """Which samples, taken in order, show the first one's background."""

    def __init__(self, first: Image) -> None:
        self._first, self._count, self._standing, self._is_rigid = _reduced(first, 8), 0, 0, False

    def may_serve(self, camera: Camera, agreement: float) -> bool:
        """`agreement` is the share of the textured cells that the sample, lined up, has in common with it."""
        # A rigid scene, unlike water, keeps its texture, so a sample without that looks elsewhere.
        self._is_rigid |= self._count > 0 and (agreement > RIGID or camera.is_lost)
        self._standing += self._standing == self._count and camera.warp is None
        self._count += 1
        if np.abs(camera.offset()).max() > AWAY:
            # A camera that stands at first has samples enough, in which its captions stay in place.
            return self._standing < 3 and agreement > RIGID and not camera.is_lost
        return agreement >= self._is_rigid * RIGID / 2 and not camera.is_lost and not camera.is_unsure

    def is_same_scene(self, lined_up: Image) -> bool:
        """After a cut or a switch of light, not even a third of the picture is as it was."""
        return bool(np.quantile(_distances(_reduced(lined_up, 8)[None], self._first), 1 / 3) < ALIKE)


def survey(samples: Sequence[Image]) -> tuple[Image, Array]:
    """The background, and each pixel's noise."""
    picture = _background(samples)
    return picture, _noise(samples, picture)


def _background(samples: Sequence[Image]) -> Image:
    """The medoid beats the median where the background shows less than half of the time."""
    thumbnails = np.stack([_reduced(sample, 4) for sample in samples])
    likeness = (cv2.LUT(_distances(thumbnails, one).reshape(-1, one.shape[1]), VOTES) for one in thumbnails)
    votes = (tall.reshape(thumbnails.shape[:3]).sum(axis=0, dtype=np.float32) for tall in likeness)
    chosen = np.argmax([cv2.blur(plane, (5, 5)) for plane in votes], axis=0)
    distances = _distances(thumbnails, np.take_along_axis(thumbnails, chosen[None, ..., None], 0)[0])
    # The mean of all that agree with it has less noise, and no seams.
    agreeing = (distances < ALIKE + 2 * _low_quartile(distances)).astype(np.float32)
    size, total = samples[0].shape[1::-1], np.zeros(samples[0].shape, np.float32)
    for sample, share in zip(samples, agreeing / agreeing.sum(axis=0), strict=True):
        cv2.accumulateProduct(sample.astype(np.float32), cv2.resize(cv2.merge([share] * 3), size), total)
    return cv2.convertScaleAbs(total)


def _noise(samples: Sequence[Image], picture: Image) -> Array:
    """The mean distance to the background, from the smaller distances, which no object has caused."""
    distances = _distances(np.stack([sample[::2, ::2] for sample in samples]), picture[::2, ::2])
    mean = cv2.blur(QUARTILE_TO_MEAN * _low_quartile(distances), (3, 3)).clip(max=30)
    # Where a slow object hid the background nearly throughout, the surroundings know better.
    around = cv2.morphologyEx(
        cv2.blur(mean, (5, 5)), cv2.MORPH_OPEN, np.ones((LARGE_OBJECT // 2,) * 2, np.uint8)
    )
    return cv2.resize(np.minimum(mean, 1.3 * around + 1), picture.shape[1::-1])
