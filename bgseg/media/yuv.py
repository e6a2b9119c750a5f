"""Pictures as the encoder of an MP4 takes them. ffmpeg is far slower to convert them."""

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, read_only
from bgseg.kernels.jit import kernel

TAGGING = "setparams=colorspace=bt709:range=tv"
_BITS = 15
_LUMA = np.array([0.0722, 0.7152, 0.2126])  # BT.709's shares of blue, green and red
_CHROMA = [(own - _LUMA) / (2 * (1 - own @ _LUMA)) for own in np.eye(3)[[0, 2]]]
# For Y, Cb and Cr: the weights of blue, green and red, and an offset that also rounds.
_MIXES = [
    tuple(np.rint(2**_BITS * np.r_[shares * span / 255, zero + 0.5]).astype(np.int32))
    for shares, span, zero in ((_LUMA, 219, 16), *((shares, 224, 128) for shares in _CHROMA))
]


@kernel
def _mix(pixels: Array, weights: tuple[int, ...], plane: Array) -> None:
    blue, green, red, offset = weights
    for at in range(len(plane)):
        mixed = blue * pixels[3 * at] + green * pixels[3 * at + 1] + red * pixels[3 * at + 2] + offset
        plane[at] = np.int32(mixed) >> _BITS


def as_i420(image: Image) -> Array:
    """The planes of limited-range BT.709 4:2:0, one after the other. Odd sides are padded to even."""
    if image.shape[0] % 2 or image.shape[1] % 2:
        image = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    planes = np.empty(image.size // 2, np.uint8)
    parts = np.split(planes, [image.size // 3, (image.size + half.size) // 3])
    for picture, weights, plane in zip((image, half, half), _MIXES, parts, strict=True):
        _mix(read_only(picture.ravel()), weights, plane)
    return planes
