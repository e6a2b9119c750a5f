"""The bodies in a mask: its blobs without their tails, legs and feelers."""

from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Image, Record, read_only
from bgseg.kernels.components import LABEL, ROW, START, STOP, Components
from bgseg.kernels.jit import jit_inline, jit_internal, kernel

LIMB = 0.4  # a part that is thinner than this share of the thickest is a limb
STRAIGHT, DIAGONAL = 3, 4  # the steps of the chamfer distance
FAINT = 0.35  # of the contrast: what differs less from the floor is a shadow or a reflection
X, Y, IS_BODY = range(3)
TRAITS = 2
LOG_AREA, BRIGHTNESS = range(TRAITS)  # with the limbs; as a share of the contrast
PIXEL_VARIANCE = 1 / 12

# The ellipse of the same moments has the `angle`, and `elongation` is its length over its width.
SHAPE = [
    (name, float) for name in ("x", "y", "area", "angle", "elongation", "left", "top", "right", "bottom")
]
BODY = np.dtype([*SHAPE, ("traits", float, TRAITS), ("start", int), ("stop", int)], align=True)


class Bodies(NamedTuple):
    records: Array  # of BODY
    pixels: Array  # (pixel, 3): X, Y, IS_BODY; a body's lie from its `start` to its `stop`

    def pixels_of(self, index: int) -> Array:
        return self.pixels[self.records["start"][index] : self.records["stop"][index]]


@jit_internal
def _spread_least(plane: Array, rows: int, columns: int) -> None:
    """Each value becomes the least of any value plus its distance. The border is only read."""
    for way in (1, -1):
        for down in range(1, rows - 1):
            y = down if way > 0 else rows - 1 - down
            for across in range(1, columns - 1):
                at = y * columns + (across if way > 0 else columns - 1 - across)
                behind = at - way * columns
                straight = min(plane[at - way], plane[behind]) + STRAIGHT
                plane[at] = min(plane[at], straight, min(plane[behind - 1], plane[behind + 1]) + DIAGONAL)


@jit_internal
def _close_pinholes(plane: Array, rows: int, columns: int) -> None:
    """A speck of floor in the animal's colour leaves a hole, which would make the blob seem thin."""
    for y in range(2, rows - 2):
        for at in range(y * columns + 2, (y + 1) * columns - 2):
            if not plane[at]:
                across = min(max(plane[at - 1], plane[at - 2]), max(plane[at + 1], plane[at + 2]))
                above = max(plane[at - columns], plane[at - 2 * columns])
                plane[at] = min(across, above, max(plane[at + columns], plane[at + 2 * columns]))


@jit_inline
def _place(pixel: Array, box: Array) -> int:
    """In a plane that holds the box and a border."""
    return (pixel[Y] - box[1] + 1) * (box[2] - box[0] + 2) + pixel[X] - box[0] + 1


@jit_internal
def _mark_body(pixels: Array, box: Array, plane: Array) -> None:
    """An opening: the body is the union of the discs that fit the blob and are thicker than a limb."""
    rows, columns = box[3] - box[1] + 2, box[2] - box[0] + 2
    plane[: rows * columns] = 0
    for pixel in pixels:
        plane[_place(pixel, box)] = STRAIGHT * rows * pixel[IS_BODY]
    _close_pinholes(plane, rows, columns)
    _spread_least(plane, rows, columns)
    thickest = 0
    for pixel in pixels:
        thickest = max(thickest, plane[_place(pixel, box)])
    for pixel in pixels:
        depth = plane[_place(pixel, box)]
        plane[_place(pixel, box)] = -depth if depth >= LIMB * thickest else 0
    _spread_least(plane, rows, columns)
    for pixel in pixels:
        pixel[IS_BODY] = plane[_place(pixel, box)] < 0


@jit_internal
def fit_ellipse(pixels: Array, weights: Array, shape: Record) -> None:
    """Set the centre, area, angle and elongation from the moments. Without any weight, only the area."""
    mass = x = y = xx = xy = yy = 0.0
    for index in range(len(pixels)):
        weight, across, down = weights[index], pixels[index, X] + 0.5, pixels[index, Y] + 0.5
        mass, x, y = mass + weight, x + weight * across, y + weight * down
        xx, xy, yy = xx + weight * across**2, xy + weight * across * down, yy + weight * down**2
    shape.area = mass
    if mass > 1e-6:
        shape.x, shape.y = x / mass, y / mass
        xx, xy, yy = xx / mass - shape.x**2, xy / mass - shape.x * shape.y, yy / mass - shape.y**2
        mean, half_gap = (xx + yy) / 2 + PIXEL_VARIANCE, np.hypot((xx - yy) / 2, xy)
        shape.angle = np.arctan2(2 * xy, xx - yy) / 2
        shape.elongation = np.sqrt((mean + half_gap) / (mean - half_gap))


@jit_internal
def fit_box(pixels: Array, weights: Array, least: float, shape: Record) -> None:
    """Around the centre and the pixels of at least this weight."""
    shape.left, shape.right = shape.x - 0.5, shape.x + 0.5
    shape.top, shape.bottom = shape.y - 0.5, shape.y + 0.5
    for index in range(len(pixels)):
        if weights[index] >= least:
            x, y = pixels[index, X], pixels[index, Y]
            shape.left, shape.top = min(shape.left, x), min(shape.top, y)
            shape.right, shape.bottom = max(shape.right, x + 1), max(shape.bottom, y + 1)


@kernel
def _list_pixels(runs: Array, ends: Array, pixels: Array) -> None:
    """`ends` says for each label where its next pixel goes, or is negative."""
    for run in runs:
        if ends[run[LABEL]] >= 0:
            for x in range(run[START], run[STOP]):
                pixel = pixels[ends[run[LABEL]]]
                pixel[X], pixel[Y] = x, run[ROW]
                ends[run[LABEL]] += 1


@jit_internal
def _mark_strong(pixels: Array, image: Image, floor: Image, gains: Array, contrast: float) -> int:
    """Leave out the faint pixels. Returns the number of the others."""
    peak, count = 0, 0
    for pixel in pixels:
        x, y, difference = pixel[X], pixel[Y], 0.0
        for channel in range(3):
            difference = max(difference, abs(image[y, x, channel] * gains[channel] - floor[y, x, channel]))
        pixel[IS_BODY] = difference
        peak = max(peak, pixel[IS_BODY])
    for pixel in pixels:
        pixel[IS_BODY] = pixel[IS_BODY] >= FAINT * min(peak, contrast)
        count += pixel[IS_BODY]
    return count


@kernel
def _measure(
    bodies: Array,
    all_pixels: Array,
    boxes: Array,
    plane: Array,
    image: Image,
    floor: Image,
    gains: Array,
    contrast: float,
) -> None:
    for index in range(len(bodies)):
        body = bodies[index]
        pixels = all_pixels[body.start : body.stop]
        body.traits[LOG_AREA] = np.log(_mark_strong(pixels, image, floor, gains, contrast))
        _mark_body(pixels, boxes[index], plane)
        fit_ellipse(pixels, pixels[:, IS_BODY], body)
        fit_box(pixels, pixels[:, IS_BODY], 1, body)
        for pixel in pixels:
            for channel in range(3):
                body.traits[BRIGHTNESS] += (
                    pixel[IS_BODY] * image[pixel[Y], pixel[X], channel] * gains[channel]
                )
        body.traits[BRIGHTNESS] /= 3 * body.area * contrast


def bodies_of(
    blobs: Components, chosen: Array, image: Image, floor: Image, gains: Array, contrast: float
) -> Bodies:
    """Of the blobs with the chosen labels, in that order. `contrast` is the animals' against the floor."""
    records, areas, boxes = np.zeros(len(chosen), BODY), blobs.areas[chosen], blobs.boxes[chosen]
    ends, pixels = np.full(len(blobs.areas), -1), np.empty((areas.sum(), 3), np.int32)
    records["stop"] = stops = areas.cumsum()
    records["start"] = ends[chosen] = stops - areas
    _list_pixels(blobs.runs, ends, pixels)
    plane = np.empty((image.shape[0] + 2) * (image.shape[1] + 2), np.int32)  # only what is used takes memory
    _measure(records, pixels, boxes, plane, read_only(image), floor, gains, contrast)
    return Bodies(records, pixels)
