"""Drawn scenes of animals, whose true places are known."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

import bgseg
from bgseg.core.arrays import Array, Image
from bgseg.core.frames import Frame
from bgseg.media import ffmpeg

Colour = tuple[int, int, int]
DARK, GREY, LIGHT = (35, 35, 40), (120, 120, 120), (200, 205, 205)
SHIFT = 4  # fractional bits of the points that OpenCV draws


@dataclass(frozen=True)
class Scene:
    """Ellipses with tails that wander in a box. Spans are shares of the recording."""

    lengths: tuple[float, ...] = (30,)
    coats: tuple[Colour, ...] = (DARK,)  # given to the animals in turn
    floors: tuple[Colour, Colour] = (LIGHT, LIGHT)  # left and right
    slenderness: float = 2.2
    speed: float = 2.0  # in the first animal's lengths a second
    room: float = 0.8  # two animals come no nearer than this share of their width
    rest: tuple[float, float] = (0, 0)  # of the first animal
    hidden: tuple[float, float] = (0, 0)
    # Any of: huddle corner hood drift flicker shade litter mirror shadow clock hand codec empty stream
    extras: str = ""
    noise: float = 2.0
    grain: float = 4.0  # of the floor's texture
    size: tuple[int, int] = (320, 240)
    frames: int = 400
    fps: float = 25.0
    seed: int = 0

    @cached_property
    def poses(self) -> Array:
        """(frame, animal, 3): x, y and heading."""
        rng, count, lengths = np.random.default_rng(self.seed), len(self.lengths), np.array(self.lengths)
        low, high = 0.7 * lengths[:, None] + 2, np.array(self.size) - 0.7 * lengths[:, None] - 2
        places, headings = rng.uniform(low, high), rng.uniform(0, 2 * np.pi, count)
        if "huddle" in self.extras:
            places = places[0] + rng.normal(0, 1, (count, 2))
        if "corner" in self.extras:
            places[0], headings[0] = low[0], np.pi / 2
        turns, paces, poses = np.zeros(count), np.zeros(count), []
        ticks = max(round(25 / self.fps), 1)
        tick, nearest = (
            1 / self.fps / ticks,
            self.room * np.add.outer(lengths, lengths) / 2 / self.slenderness,
        )
        for index in range(-20, self.frames * ticks):
            is_free = np.full(count, index > 0)
            is_free[0] &= not self.rest[0] <= index / ticks / self.frames < self.rest[1]
            turns += -3 * turns * tick + rng.normal(0, 4 * np.sqrt(tick), count)
            paces += -2 * paces * tick + rng.normal(0, np.sqrt(tick), count)
            ahead = np.column_stack([np.cos(headings), np.sin(headings)])
            steps = ahead * (self.speed * lengths[0] * tick * np.exp(paces))[:, None]
            inward = np.array(self.size) / 2 - places
            is_stopped = ((places + 4 * steps < low) | (places + 4 * steps > high)).any(axis=1)
            away = 6 * np.sign(ahead[:, 0] * inward[:, 1] - ahead[:, 1] * inward[:, 0])
            headings += is_free * tick * np.where(is_stopped, away, turns)
            gaps = places[:, None] - places
            apart = np.linalg.norm(gaps, axis=2) + 1e-9
            pushes = (gaps * ((nearest - apart).clip(0) / apart / 2)[..., None]).sum(axis=1)
            places = (places + is_free[:, None] * steps + (is_free | (index < 0))[:, None] * pushes).clip(
                low, high
            )
            if index >= 0 and index % ticks == 0:
                poses.append(np.column_stack([places, headings]))
        return np.array(poses)

    @cached_property
    def floor(self) -> Image:
        rng, (width, height) = np.random.default_rng(self.seed), self.size
        texture = cv2.GaussianBlur(rng.standard_normal((height, width)), (0, 0), 1.5)
        colours = np.array(self.floors)[(np.arange(width) >= width // 2).astype(int)]
        if "corner" in self.extras:  # walls of the animal's colour, which it touches
            wall = round(self.lengths[0] * (0.7 - 0.5 / self.slenderness)) + 3
            colours = np.tile(colours, (height, 1, 1))
            colours[:wall] = colours[:, :wall] = self.coats[0]
        return (colours + (self.grain * texture / texture.std())[..., None]).clip(0, 255).astype(np.uint8)

    def _draw(
        self, image: Image, pose: Sequence[float], length: float, coat: Sequence[float], sway: float
    ) -> None:
        x, y, heading = pose[0] - 0.5, pose[1] - 0.5, pose[2]

        def ellipse(along: float, axes: tuple[float, float], colour: Sequence[float]) -> None:
            centre = x + along * np.cos(heading), y + along * np.sin(heading)
            scaled = (np.array([centre, axes]) * 2**SHIFT).round().astype(int).tolist()
            cv2.ellipse(image, *scaled, np.degrees(heading), 0, 360, colour, cv2.FILLED, cv2.LINE_AA, SHIFT)

        if length >= 15:
            along = np.linspace(0.4, 1.3, 6)
            bent = heading + sway * (along - 0.4)
            tail = np.column_stack([x - length * along * np.cos(bent), y - length * along * np.sin(bent)])
            width = max(round(length / 25), 1)
            cv2.polylines(image, [(tail * 2**SHIFT).astype(np.int32)], False, coat, width, cv2.LINE_AA, SHIFT)
        ellipse(0, (length / 2, length / 2 / self.slenderness), coat)
        if "hood" in self.extras:
            ellipse(length / 4, (length / 4, length / 2.2 / self.slenderness), DARK)

    def _picture(self, index: int) -> Image:
        image, (width, height), share = self.floor.copy(), self.size, index / self.frames
        if "litter" in self.extras:  # droppings, and last a heap of half the animal's area
            for order, (x, y) in enumerate(np.random.default_rng(self.seed).uniform(0.1, 0.9, (8, 2))):
                if share > order / 12:
                    radius = round(self.lengths[0] * (0.24 if order == 7 else 0.06))
                    cv2.circle(image, (int(x * width), int(y * height)), radius, self.coats[0], cv2.FILLED)
        shown = list(enumerate(self.lengths))[int(self.hidden[0] <= share < self.hidden[1]) :]
        for kind, opacity in (("shadow", 0.3), ("mirror", 0.55), ("", 1)):
            if kind in self.extras:
                layer = image.copy()
                for animal, length in shown:
                    (x, y, heading), coat = self.poses[index, animal], self.coats[animal % len(self.coats)]
                    if kind == "shadow":
                        x, y, coat = x + length / 4, y + length / 4, (0, 0, 0)
                    if kind == "mirror":  # in a wall just beyond the animals' reach
                        x, heading = 0.8 * length - x, np.pi - heading
                    self._draw(
                        layer, (x, y, heading), length, coat, 0.6 * np.sin(4 * index / self.fps + animal)
                    )
                image = cv2.addWeighted(layer, opacity, image, 1 - opacity, 0)
        if "hand" in self.extras and 0.4 < share < 0.5:
            tip = int(width * (0.4 + share / 2)), int(height * 0.6 * np.sin((share - 0.4) * 10 * np.pi))
            cv2.line(image, (width // 2, -height // 4), tip, (70, 90, 130), height // 4)
        if "clock" in self.extras:
            cv2.putText(image, f"12:{index / self.fps:05.2f}", (5, 20), 0, 0.6, (0, 0, 0), 2)
        return image

    def __iter__(self) -> Iterator[Frame]:
        rng, (width, height) = np.random.default_rng(self.seed), self.size
        noise = self.noise * rng.standard_normal((height + 64, width + 64, 3), np.float32)
        for index in range(self.frames):
            light = np.float32(1 + ("flicker" in self.extras) * rng.uniform(-0.15, 0.15))
            if "drift" in self.extras:  # dimmer with time, and most at the right
                light *= 1 - index / self.frames * np.linspace(0.2, 0.5, width, dtype=np.float32)[:, None]
            if "shade" in self.extras:  # deepens over the left third
                light *= 1 - 0.7 * index / self.frames * (np.arange(width) < width / 3)[:, None]
            top, left = rng.integers(64, size=2)
            lit = self._picture(index) * light + noise[top : top + height, left : left + width]
            yield Frame(lit.clip(0, 255).astype(np.uint8), index + 1, index / self.fps)


def compressed(frames: Iterable[Frame], fps: float) -> list[Frame]:
    with tempfile.TemporaryDirectory() as folder:
        for frame in frames:
            cv2.imwrite(f"{folder}/{frame.number}.bmp", frame.image)
        video = Path(folder, "scene.mp4")
        coding = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "32", "-g", "12", "-threads", "1"]
        ffmpeg.run(
            ["-r", str(fps), "-i", f"{folder}/%d.bmp", *coding, "-pix_fmt", "yuv420p", str(video)], video
        )
        return list(bgseg.read(video))


SCENES = {
    "Dark on light": Scene(),
    "Light on dark, with a shadow": Scene(coats=(LIGHT,), floors=((90, 90, 90),) * 2, extras="shadow"),
    "Only the colour differs": Scene(coats=((100, 105, 160),), floors=((110, 135, 95),) * 2, extras="codec"),
    "Grey on a dark and a light half": Scene(coats=(GREY,), floors=(DARK, LIGHT)),
    "Dark on a dim and a light half": Scene(floors=((75, 75, 75), LIGHT)),
    "A dark hood on a light coat": Scene(coats=(LIGHT,), floors=(GREY, GREY), extras="hood"),
    "Rough bedding": Scene(floors=(GREY, GREY), grain=30, rest=(0, 0.8)),
    "Faint, in heavy noise": Scene(coats=((160, 160, 160),), noise=12, rest=(0.2, 0.8)),
    "Rests for the first 95%": Scene(rest=(0, 0.95), frames=1000, extras="codec"),
    "Rests for the last 95%": Scene(rest=(0.05, 1), frames=1000, extras="flicker"),
    "Rests for 90%, among litter and a clock": Scene(rest=(0, 0.9), extras="litter clock"),
    "Rests for 90% in a corner of its own colour": Scene(rest=(0, 0.9), extras="corner"),
    "A large one that rests for 90%, and a small one": Scene((50, 12), rest=(0, 0.9), speed=1),
    "A large one that never moves, and a small one": Scene((50, 12), rest=(0, 1), speed=1),
    "Never moves, with the empty scene": Scene(rest=(0, 1), extras="empty codec drift"),
    "Never moves": Scene(rest=(0, 1), extras="codec"),
    "One of three never moves": Scene((30,) * 3, rest=(0, 1)),
    "3 pixels long in 1280x720": Scene((3,), size=(1280, 720), speed=10, frames=100, rest=(0.3, 0.7)),
    "5 pixels long, beside a clock": Scene((5,), speed=6, extras="clock codec"),
    "Drifting and flickering light": Scene(extras="drift flicker", rest=(0.2, 0.9)),
    "A shade that deepens for a minute": Scene(extras="shade", fps=10, frames=600),
    "Litter": Scene(extras="litter"),
    "A reflection and a shadow": Scene(extras="mirror shadow", size=(160, 240)),
    "A hand, and a time out of sight": Scene(extras="hand litter", hidden=(0.7, 0.73)),
    "Lengths 50 and 10": Scene((50, 10), speed=1),
    "A dark and a light one": Scene((30, 30), coats=(DARK, LIGHT), floors=(GREY, GREY), size=(200, 150)),
    "Four that start in a huddle": Scene((30,) * 4, extras="huddle"),
    "The same as a stream": Scene((30,) * 4, extras="huddle empty stream"),
    "Eight alike that cross": Scene((30,) * 8, slenderness=5, room=0),
    "Eight of lengths 25 to 35 that cross": Scene(tuple(np.linspace(25, 35, 8)), slenderness=5, room=0),
    "Three at 1 frame a second": Scene((36, 30, 24), fps=1, speed=1, frames=100),
    "Three at 5 frames a second": Scene((30,) * 3, fps=5, frames=200),
    "Three at 60 frames a second": Scene((30,) * 3, fps=60, frames=600),
    "200 animals": Scene((12,) * 200, size=(960, 720), frames=100),
}
