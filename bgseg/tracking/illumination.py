"""Telling a patch of light or shade from an object: through the first, the scene still shows."""

from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image
from bgseg.core.frames import Frame
from bgseg.detection.boxes import Blob

SIDE = 32  # pixels to which the blob is reduced
# A small body is as soft as light, on a thermal camera or out of focus.
LEAST_WIDTH, LEAST_LENGTH = 8, 0.12  # pixels, and a share of the frame's shorter side
MARGIN = 0.15  # of each side, so that the outline is in view
WINDOW = 5  # reduced pixels, within which light is one gain and one offset
SAMPLES = 64  # along a row
LEAST_GAIN = 0.4
CLIPPED = 250  # from this level on, a camera shows nothing of the scene
OUTLINE = 97  # the percentile that an outline reaches
SOFT = 0.12  # of the change, which is left at the soft edge of a light
LEAST_CHANGE = 8  # grey levels
SNAPSHOT_SECONDS = 0.3


class IlluminationChangeFilter:
    """Against the background, and against frames just past, since flicker leaves a background in patches."""

    def __init__(self) -> None:
        self._snapshots: deque[Frame] = deque(maxlen=3)

    def note(self, frame: Frame) -> None:
        if not self._snapshots or frame.time - self._snapshots[-1].time >= SNAPSHOT_SECONDS:
            self._snapshots.append(frame._replace(image=frame.image.copy()))

    def is_light(self, image: Image, background: Callable[[], Image], blob: Blob) -> bool:
        if min(blob.size) < LEAST_WIDTH or max(blob.size) < LEAST_LENGTH * min(image.shape[:2]):
            return False
        earlier = (snapshot.image for snapshot in self._snapshots)
        return any(is_relit(image, past, blob) for past in earlier) or is_relit(image, background(), blob)


def is_relit(image: Image, reference: Image, blob: Blob) -> bool:
    """Whether the blob has changed since the reference, and only by light."""
    change, rest = _measure(image, reference, blob)
    return change >= LEAST_CHANGE and rest < SOFT * change


def _measure(image: Image, reference: Image, blob: Blob) -> tuple[float, float]:
    margin = np.multiply(blob.size, MARGIN)
    left, top, right, bottom = np.rint(np.add(blob[:4], np.r_[-margin, margin])).clip(0).astype(int)
    down, across = (max(int(side) // (4 * SIDE), 1) for side in blob.size[::-1])  # enough to average over
    image, reference, columns = (
        image[top:bottom:down],
        reference[top:bottom:down],
        np.s_[:, left:right:across],
    )
    now, before, relit = (
        _reduced(patch)
        for patch in (
            image[columns],
            reference[columns],
            np.minimum(reference[columns] * _row_gains(image, reference), 255),
        )
    )
    is_clipped = cv2.dilate((np.maximum(now, before) >= CLIPPED).view(np.uint8), np.ones((3, 3), np.uint8))
    rests = (np.where(is_clipped, 0, _residuals(now, other)) for other in (before, relit))
    return _outline(now - before), min(map(_outline, rests))


def _outline(differences: Array) -> float:
    return float(np.percentile(abs(differences).max(axis=2), OUTLINE))


def _row_gains(image: Image, reference: Image) -> Array:
    """A lamp that flickers with the mains lights each row of a rolling shutter differently."""
    step = max(image.shape[1] // SAMPLES, 1)
    return np.median((image[:, ::step] + np.float32(1)) / (reference[:, ::step] + np.float32(1)), 1)[:, None]


def _reduced(patch: Array) -> Array:
    rows, columns = (min(side, SIDE) for side in patch.shape[:2])
    return cv2.resize(patch, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)


def _residuals(now: Array, before: Array) -> Array:
    """What is left of `now` by a regression on `before` in the window around each pixel."""

    def mean(plane: Array) -> Array:
        return cv2.blur(plane, (WINDOW, WINDOW))

    now, before = now - mean(now), before - mean(before)
    gain = (mean(now * before) + 1) / (mean(before * before) + 1)
    return now - np.maximum(gain, LEAST_GAIN) * before
