"""From a scene to the frames that a camera stores: its motion, lens, exposure, sensor and codec."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from bgseg.core.arrays import Array, Image, Shape
from bgseg.media import ffmpeg
from training.motion import any_motion
from training.textures import between, colour, tinted

MOTIONS = {"shake": 0.13, "pan": 0.13, "zoom": 0.05}  # shares of the scenes


class Camera:
    def __init__(self, random: Generator, view: Shape) -> None:
        self._random, self._view = random, view
        self._motion = any_motion(random, view, MOTIONS)
        room = self._motion.room if self._motion else (0, 0)
        self.scene_shape = view[0] + 2 * room[0], view[1] + 2 * room[1]
        self._flare = _flare(random, view) if self._motion and random.random() < 0.2 else None
        self.is_ideal = random.random() < 0.06  # as in drawings and screen recordings
        self._blur, self._sharpening = (
            between(random, 0.25, 1),
            random.choice([0, 0, random.uniform(0.3, 1.2)]),
        )
        self.is_grey, is_dim = random.random() < 0.25, random.random() < 0.18
        self._contrast = between(random, 0.15, 0.8) if is_dim else random.uniform(0.85, 1.25)
        self._black = (1 - self._contrast) * random.uniform(0, 170) * random.choice([0.2, 1])
        self._gain, self._drift = 1.0, random.choice([0, 0, 0.003, 0.012])
        self._cast, saturation = np.ones(3), random.choice([1, random.uniform(1, 2.6)], p=[0.7, 0.3])
        self._mixing = saturation * np.eye(3) + (1 - saturation) / 3
        sigma = between(random, 0.4, 5) * self._contrast**0.6 * (random.random() < 0.5 or not self.is_ideal)
        noise = random.standard_normal((2 * view[0], 2 * view[1], 4), np.float32)
        noise = noise[..., 3:] * random.uniform(0.3, 1) + noise[..., :3] * random.uniform(0, 1)
        noise = cv2.GaussianBlur(noise, (0, 0), between(random, 0.2, 1))
        self._noise = noise * np.float32(sigma / noise.std())

    def shoot(self, scene: Array, cover: Array, time: int) -> tuple[Image, Array]:
        random, (rows, columns) = self._random, self._view
        if self._motion:
            scene, cover = self._motion.shoot(scene, cover, time)
        if self._flare is not None:
            scene = scene + self._flare * np.float32(0.6 + 0.4 * np.sin(0.1 * time))
        if not self.is_ideal:
            scene = cv2.GaussianBlur(scene, (0, 0), self._blur)
            if self._sharpening:
                scene = cv2.addWeighted(
                    scene, 1 + self._sharpening, cv2.blur(scene, (3, 3)), -self._sharpening, 0
                )
        self._gain = np.clip(
            self._gain
            * np.exp(self._drift * random.normal() + 0.2 * random.normal() * (random.random() < 0.003)),
            0.5,
            1.6,
        )
        self._cast += 0.3 * self._drift * random.normal(size=3)
        response = np.c_[np.diag(self._cast * self._gain * self._contrast) @ self._mixing, [self._black] * 3]
        top, left = random.integers(rows), random.integers(columns)
        image = cv2.add(
            cv2.transform(scene, response),
            self._noise[top : top + rows, left : left + columns],
            dtype=cv2.CV_8U,
        )
        return grey(image) if self.is_grey else image, cover


def _flare(random: Generator, view: Shape) -> Array:
    """Rays and spots of the sun in the lens, which do not slide with the scene."""
    marks, sun = np.zeros(view, np.float32), random.uniform(-0.3, 1.3, 2) * view[::-1]
    for reach in random.normal(0, 70, (random.integers(2, 9), 2)):
        cv2.line(marks, np.int32(sun), np.int32(sun + reach), 1, int(random.integers(1, 7)))
        cv2.circle(marks, np.int32(sun + 2 * reach), int(between(random, 2, 16)), random.random(), -1)
    glow = cv2.GaussianBlur(marks, (0, 0), between(random, 1.5, 6))
    return tinted(glow, colour(random, 0.4) * between(random, 0.06, 0.4))


def grey(image: Image) -> Image:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def compressed(random: Generator, images: list[Image]) -> list[Image]:
    """As JPEG, or as a video whose keyframes jolt the noise."""
    if random.random() < 0.3:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(35, 98))
        return [cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR) for image in images]
    raw, name = ["-f", "rawvideo", "-pix_fmt", "bgr24"], Path("a drawn scene")
    codec = [
        "-c:v",
        "libx264",
        "-preset",
        random.choice(["superfast", "medium", "medium"]),
        "-crf",
        str(random.integers(16, 29)),
        "-f",
        "h264",
    ]
    if random.random() < 0.25:
        codec = ["-c:v", "mpeg4", "-q:v", str(random.integers(2, 9)), "-f", "m4v"]
    source = [*raw, "-s", f"{images[0].shape[1]}x{images[0].shape[0]}", "-i", "pipe:0"]
    options = ["-g", str(int(between(random, 8, 100))), "-pix_fmt", "yuv420p", "-threads", "1"]
    video = ffmpeg.run([*source, *options, *codec, "pipe:1"], name, [np.stack(images).tobytes()])
    pixels = ffmpeg.run(
        ["-threads", "1", *codec[-2:], "-i", "pipe:0", "-fps_mode", "passthrough", *raw, "pipe:1"],
        name,
        [video],
    )
    return list(np.frombuffer(pixels, np.uint8).reshape(len(images), *images[0].shape))
