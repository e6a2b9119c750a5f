"""The one place in which frames are reduced to a method's working size, and its masks enlarged again."""

import math

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image, Mask, Shape, read_only
from bgseg.core.frames import Picture, downsample

MAX_BLOCK = 16  # the sum of a block must fit 16 bits


class Scaling:
    """By the user's `scale`, and then by a whole factor until at most `most_pixels` are left.

    Args:
        is_approximate: Average only some rows of each block, before any colour conversion. Results from a
            video then differ slightly from those of its frames as arrays.
        channel: If the method reads only this one of blue, green and red.
    """

    def __init__(
        self,
        full: Shape,
        scale: float = 1,
        most_pixels: float = math.inf,
        is_approximate: bool = False,
        channel: int | None = None,
    ) -> None:
        scaled = [max(round(side * scale), 1) for side in full]
        factor = min(max(math.ceil(math.sqrt(scaled[0] * scaled[1] / most_pixels)), 1), MAX_BLOCK)
        self.full, self.shape = full, (-(-scaled[0] // factor), -(-scaled[1] // factor))
        whole = full[0] // scaled[0]
        is_whole = full == (whole * scaled[0], whole * scaled[1]) and whole * factor <= MAX_BLOCK
        # The side of the square of pixels that each working pixel stands for, if it is a whole number.
        self._block = whole * factor if is_whole else None
        self._is_approximate = is_approximate and self.shape != full
        self._channel = channel if self.shape == full else None

    @property
    def zoom(self) -> tuple[float, float]:
        """The rows and columns of the input that a working pixel stands for."""
        return self._block or self.full[0] / self.shape[0], self._block or self.full[1] / self.shape[1]

    def reduce(self, image: Image, threads: int) -> Image:
        """The result is read-only, so that every frame takes the same compiled code."""
        if self._is_approximate:
            image = downsample(image, self.shape)
        elif self._block is None:
            image = cv2.resize(image, self.shape[::-1], interpolation=cv2.INTER_AREA)
        elif self._block > 1:  # OpenCV takes several times as long for the same means
            from bgseg.kernels.blocks import block_means

            image = block_means(read_only(np.ascontiguousarray(image)), self._block, self.shape, threads)
        return read_only(np.ascontiguousarray(image))

    def convert(self, picture: Picture, threads: int = 1) -> Array:
        """Return `picture` as the method takes it. It is cached, so a reader thread can compute it."""
        key = self.shape, self._block, self._is_approximate, self._channel
        if key not in picture.conversions:
            if self._is_approximate:
                picture.conversions[key] = read_only(picture.downsample(self.shape))
            elif self._channel is not None and not picture.has_image:
                picture.conversions[key] = read_only(picture.extract_channel(self._channel)[..., None])
            else:
                picture.conversions[key] = self.reduce(picture.image, threads)
        return picture.conversions[key]

    def enlarge(self, mask: Mask, is_soft: bool = False) -> Mask:
        """A binary mask of the full size. Interpolation rounds off the steps in the outlines."""
        if self.shape == self.full:
            return cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1] if is_soft else mask
        full = np.zeros(self.full, np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        if width:
            top, left, block = max(y - 1, 0), max(x - 1, 0), self._block
            if block:  # most of a mask is empty
                soft = cv2.resize(mask[top : y + height + 1, left : x + width + 1], None, fx=block, fy=block)
                target = full[top * block :, left * block :][: soft.shape[0], : soft.shape[1]]
            else:
                soft, target = cv2.resize(mask, self.full[::-1]), full
            cv2.threshold(soft[: target.shape[0], : target.shape[1]], 127, 255, cv2.THRESH_BINARY, target)
        return full

    def reduce_mask(self, mask: Mask) -> Mask:
        """From the middle of each working pixel."""
        middles = (
            ((np.arange(n) + 0.5) * zoom).astype(np.intp)
            for n, zoom in zip(self.shape, self.zoom, strict=True)
        )
        return mask.take(next(middles), 0, mode="clip").take(next(middles), 1, mode="clip")

    def enlarge_motion(self, motion: Array) -> Array:
        """A homography of working pixels, as one of input pixels."""
        down, across = self.zoom
        return np.diag([across, down, 1]) @ motion @ np.diag([1 / across, 1 / down, 1])

    def enlarge_picture(self, picture: Array) -> Array:
        rows, columns = (side * self._block for side in self.shape) if self._block else self.full
        return np.ascontiguousarray(cv2.resize(picture, (columns, rows))[: self.full[0], : self.full[1]])
