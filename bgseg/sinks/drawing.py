"""Pictures made from a frame and its findings."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from bgseg.core.arrays import Image, Mask
from bgseg.core.tables import printable
from bgseg.pipeline.results import FrameResult

TINT = (0, 110, 255)  # BGR orange
# Half the pixel plus half the tint, as one matrix.
_TINTING = np.hstack([np.eye(3) / 2, np.array(TINT)[:, None] / 2])


def overlay(result: FrameResult) -> Image:
    return tinted(result.frame.image, result.mask)


def tinted(image: Image, mask: Mask) -> Image:
    picture = image.copy()
    x, y, width, height = cv2.boundingRect(mask)
    if width:
        box = np.s_[y : y + height, x : x + width]
        cv2.copyTo(cv2.transform(image[box], _TINTING), mask[box], picture[box])
    return picture


def cut_out(result: FrameResult) -> Image:
    return cv2.copyTo(result.frame.image, result.mask, np.zeros_like(result.frame.image))


def motion(result: FrameResult) -> Image:
    return frame_boxes(overlay(result), result.active_boxes)


# BGR colours that colour-blind readers can tell apart (Okabe and Ito).
PALETTE = (
    (0, 159, 230),
    (233, 180, 86),
    (115, 158, 0),
    (66, 228, 240),
    (178, 114, 0),
    (0, 94, 213),
    (167, 121, 204),
)


def pen_for(image: Image) -> int:
    return max(round(max(image.shape) / 640), 1)


def frame_boxes(picture: Image, corners: Iterable[Sequence[float]]) -> Image:
    """Draw on the picture itself. Each box is left, top, right, bottom."""
    for left, top, right, bottom, *_ in corners:
        cv2.rectangle(
            picture, (round(left), round(top)), (round(right), round(bottom)), PALETTE[3], pen_for(picture)
        )
    return picture


def label(picture: Image, text: str, point: Iterable[float], colour: Sequence[int]) -> None:
    """On a dark ground, above and to the right of the point, but inside the picture."""
    pen, (rows, columns) = pen_for(picture), picture.shape[:2]
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen
    (width, height), below = cv2.getTextSize(text := printable(text), *font, pen)
    x, y = map(int, point)
    x, y = max(min(x, columns - width), 0), min(max(y - below, height + pen), rows - below)
    picture[max(y - height - pen, 0) : y + below, x : x + width] //= 3
    cv2.putText(picture, text, (x, y), *font, colour, pen, cv2.LINE_AA)
