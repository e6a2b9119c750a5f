"""Draw the example clip and its exact ground truth: python examples/make_clip.py [FOLDER]"""

import itertools
import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from bgseg.core.arrays import Array
from bgseg.media import ffmpeg

WIDTH, HEIGHT, FRAMES, FPS = 320, 240, 250, 25
ZOOM = 3  # drawn larger and reduced, for smooth edges
SHAPE = (HEIGHT * ZOOM, WIDTH * ZOOM)
Y, X = np.indices(SHAPE, np.float32)
RANDOM = np.random.default_rng(7)
H264 = ("-c:v", "libx264", "-crf", "20", "-pix_fmt", "yuv420p")
LOSSLESS = ("-c:v", "ffv1")
Colour = tuple[int, int, int]


def grain(size: float) -> Array:
    noise = cv2.GaussianBlur(RANDOM.standard_normal(SHAPE, np.float32), (0, 0), size * ZOOM)
    return (noise / noise.std())[..., None]


def at(*values: float) -> tuple[int, ...]:
    return tuple(round(value * ZOOM) for value in values)


def disc(x: float, y: float, width: float, height: float) -> Array:
    return cv2.ellipse(np.zeros(SHAPE, np.uint8), at(x, y), at(width, height), 0, 0, 360, 1, -1) > 0


def draw_ground() -> Array:
    ground = np.float32((72, 138, 96)) + grain(0.6) * 7 + grain(9) * 5
    for top, bottom, colour in ((58, 100, (104, 102, 100)), (128, 166, (150, 178, 196))):
        rows = slice(*at(top, bottom))
        ground[rows] = (np.float32(colour) + grain(0.5) * 5 + grain(6) * 2)[rows]
    for x in range(6, WIDTH, 36):
        cv2.rectangle(ground, at(x, 78), at(x + 16, 79), (215, 215, 215), -1)
    cv2.rectangle(ground, at(44, 30), at(50, 56), (45, 62, 84), -1)
    return ground


def draw_walker(canvas: Array, x: float, y: float, coat: Colour, trousers: Colour) -> None:
    """A person whose feet are at (x, y). The canvas's fourth channel records where paint lies."""
    stride = 6 * np.sin(x / 5)
    for side in (-1, 1):
        cv2.line(canvas, at(x, y - 18), at(x + side * stride, y - 2), (*trousers, 1), 5 * ZOOM)
    cv2.ellipse(canvas, at(x, y - 27), at(7, 12), 0, 0, 360, (*coat, 1), -1)
    cv2.line(canvas, at(x, y - 33), at(x - stride, y - 21), (*(0.7 * c for c in coat), 1), 3 * ZOOM)
    cv2.circle(canvas, at(x, y - 42), 5 * ZOOM, (40, 48, 70, 1), -1)
    cv2.circle(canvas, at(x + 1, y - 41), 3 * ZOOM, (125, 155, 215, 1), -1)


def draw_car(canvas: Array, x: float, y: float, paint: Colour) -> None:
    def polygon(points: list[tuple[int, int]], colour: Colour) -> None:
        cv2.fillPoly(canvas, [np.array([at(x + dx, y + dy) for dx, dy in points])], (*colour, 1))

    polygon([(-30, -4), (-30, -15), (-18, -17), (-11, -26), (12, -26), (20, -17), (30, -15), (30, -4)], paint)
    polygon([(-14, -17), (-9, -24), (10, -24), (16, -17)], (70, 55, 40))
    for wheel in (-18, 18):
        cv2.circle(canvas, at(x + wheel, y - 4), 5 * ZOOM, (28, 28, 28, 1), -1)


def draw_objects(number: int) -> Array:
    canvas = np.zeros((*SHAPE, 4), np.float32)
    draw_car(canvas, 360 - 3.4 * (number - 60), 97, (50, 55, 200))
    draw_walker(canvas, -12 + 1.5 * (number - 25), 146, (190, 110, 40), (70, 50, 45))
    draw_walker(canvas, 332 - 1.8 * (number - 70), 162, (50, 200, 240), (90, 60, 110))
    return canvas


def reduced(picture: Array) -> Array:
    return cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def photograph(ground: Array, objects: Array) -> Array:
    """The objects and their shadows on the ground, at the clip's size."""
    cover = np.ascontiguousarray(objects[..., 3])
    shadow = cv2.GaussianBlur(
        cv2.warpAffine(cover, np.float32([[1, 0, 7 * ZOOM], [0, 1, 3 * ZOOM]]), SHAPE[::-1]), (0, 0), ZOOM
    )
    picture = ground * (1 - 0.3 * shadow[..., None])
    picture[cover > 0] = objects[cover > 0, :3]
    return reduced(picture)


def draw_frames() -> tuple[list[Array], list[Array]]:
    ground = draw_ground()
    pond, crown = disc(215, 212, 96, 30), disc(47, 18, 42, 24)
    leaves = np.float32((44, 100, 52)) + grain(1.2) * np.float32((9, 20, 12))
    wobble = grain(7)[..., 0]
    frames, truths = [], []
    for number in range(1, FRAMES + 1):
        t, picture = number / FPS, ground.copy()
        ripples = np.sin(Y / 2.6 + 2 * wobble + 7 * t) + np.sin(X / 13 + Y / 4.5 - 5 * t)
        picture[pond] = np.float32((168, 128, 84)) + 11 * ripples[pond, None]
        sway = ZOOM * 2 * np.sin(4 * t + wobble)
        picture[crown] = cv2.remap(
            leaves, X + sway, Y + sway / 3, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )[crown]
        objects = draw_objects(number)
        small = photograph(picture, objects)
        frames.append(np.clip(small + RANDOM.normal(0, 2.5, small.shape), 0, 255).astype(np.uint8))
        truths.append((reduced(objects[..., 3]) > 0.5) * np.uint8(255))
    return frames, truths


def save(path: Path, pictures: Iterable[Array], encoder: Iterable[str], fps: float = FPS) -> None:
    """Grey or BGR pictures as a video. One thread gives the same file with any number of cores."""
    first = next(pictures := iter(pictures))
    pixels, size = "gray" if first.ndim == 2 else "bgr24", f"{first.shape[1]}x{first.shape[0]}"
    raw = ["-f", "rawvideo", "-pix_fmt", pixels, "-s", size, "-r", str(fps), "-i", "pipe:0"]
    path.parent.mkdir(parents=True, exist_ok=True)
    feed = (picture.tobytes() for picture in itertools.chain([first], pictures))
    ffmpeg.run([*raw, *encoder, "-threads", "1", "-y", ffmpeg.url(path)], path, feed)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "park"
    frames, truths = draw_frames()
    save(folder / "input.mp4", frames, H264)
    save(folder / "groundtruth.mkv", truths, LOSSLESS)
