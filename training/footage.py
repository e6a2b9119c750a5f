"""Scenes cut from labelled footage, altered so that the network cannot learn the footage by heart."""

import hashlib
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

import bgseg
from bgseg.core.arrays import Array, Image
from bgseg.core.frame_range import FrameRange
from bgseg.evaluation.truth import Cursor, Truth
from training.camera import grey
from training.motion import Motion, any_motion
from training.scenes import FRAMES, UNKNOWN, VIEW, Scene
from training.textures import between, photographs
from training.things import Crowd, Stock

LOOK_AHEAD, SAMPLES = 500, 22  # frames
MOTIONS = {"shake": 0.03, "pan": 0.1, "zoom": 0.05}


class Clip(NamedTuple):
    images: Array
    masks: Array
    labelled: Array  # the frames whose masks say anything
    busy: Array  # and those that hold an object
    fps: float


def load(sequence: Path, work: Path) -> Clip:
    """Decoded once into `work`, from where all processes map it."""
    folder = work / f"{sequence.name}-{hashlib.sha256(bytes(sequence.resolve())).hexdigest()[:8]}"
    if not (folder / "facts.npz").exists():
        source, images, masks = bgseg.read(sequence), [], []
        with closing(Cursor(Truth(sequence, source.images), FrameRange())) as cursor:
            for image, number, _ in source:
                mask = np.full(image.shape[:2], UNKNOWN, np.uint8)
                if labels := cursor.labels(number, mask):
                    mask[labels.foreground], mask[labels.background] = 255, 0
                images.append(image)
                masks.append(mask)
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "images.npy", images)
        np.save(folder / "masks.npy", masks)
        labelled, busy = np.transpose([((mask != UNKNOWN).any(), mask.max() == 255) for mask in masks])
        np.savez(
            folder / "facts.npz", labelled=np.flatnonzero(labelled), busy=np.flatnonzero(busy), fps=source.fps
        )
    facts = np.load(folder / "facts.npz")
    arrays = (np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("images", "masks"))
    return Clip(*arrays, facts["labelled"], facts["busy"], float(facts["fps"]))


def stock_of(clips: list[Clip], random: Generator) -> Stock:
    """Their frames as surfaces, and their whole objects as cut-outs."""
    pictures, cut_outs = list(photographs()), []
    for clip in clips:
        pictures += [np.array(clip.images[index]) for index in random.choice(len(clip.images), 2)]
        for index in random.permutation(clip.busy)[:30]:
            mask, image = np.array(clip.masks[index]), clip.images[index]
            count, labels, boxes, _ = cv2.connectedComponentsWithStats(np.uint8(mask == 255))
            for label, (x, y, width, height, area) in enumerate(boxes[1:count], 1):
                if (
                    area > 250
                    and x > 0
                    and y > 0
                    and x + width < mask.shape[1]
                    and y + height < mask.shape[0]
                ):
                    box = np.s_[y - 1 : y + height + 1, x - 1 : x + width + 1]
                    alpha = cv2.GaussianBlur(np.float32(labels[box] == label), (0, 0), 0.6)[..., None]
                    cut_outs.append(np.dstack([image[box] * alpha, alpha]))
    return Stock(pictures, cut_outs)


def share_of(clip: Clip) -> float:
    """A clip with few labels is soon learnt by heart, but still gives a real ground for drawn objects."""
    return float(min(len(clip.labelled), 200) ** 0.4)


def _lenient(mask: Array) -> Array:
    """People draw outlines generously, so the rim of a large object is left to the drawn scenes."""
    square = np.ones((5, 5), np.uint8)
    core = cv2.erode(np.uint8(mask == 255), square)
    return np.where(cv2.dilate(core, square) > core, np.uint8(UNKNOWN), mask)


def cut(random: Generator, clip: Clip, stock: Stock) -> Scene:
    count, (rows, columns) = len(clip.images), clip.images.shape[1:3]
    moment = int(random.choice(clip.busy if len(clip.busy) and random.random() < 0.75 else clip.labelled))
    step = int(random.choice([1, 2, 3, 5], p=[0.45, 0.3, 0.15, 0.1]) * random.choice([1, -1], p=[0.7, 0.3]))
    times = [t for t in moment + step * (np.arange(FRAMES) - random.integers(15, FRAMES)) if 0 <= t < count]
    zoom = between(random, 0.5, 1.35)
    motion = any_motion(random, VIEW, MOTIONS)
    size = np.add(VIEW, np.multiply(motion.room, 2) if motion else 0)
    zoom = max(zoom, *size / (rows, columns))
    height, width = (size / zoom).astype(int)
    objects = np.argwhere(clip.masks[moment] == 255)
    centre = (
        random.choice(objects) + random.normal(0, 25, 2)
        if len(objects) and random.random() < 0.75
        else random.random(2) * (rows, columns)
    )
    top, left = np.clip(centre - (height / 2, width / 2), 0, (rows - height, columns - width)).astype(int)
    mirror, is_grey = (
        random.choice([1, -1]),
        random.random() < 0.15 or not np.ptp(clip.images[0], axis=2).any(),
    )

    def part(picture: Array, interpolation: int) -> Array:
        window = np.ascontiguousarray(picture[top : top + height, left : left + width][:, ::mirror])
        return cv2.resize(window, size[::-1], interpolation=interpolation)

    contrast, saturation = between(random, 0.55, 1.2), random.uniform(0.4, 1.3)
    mixing = (
        np.eye(3)[random.permutation(3) if random.random() < 0.5 else range(3)] * saturation
        + (1 - saturation) / 3
    )
    response = np.c_[
        contrast * mixing * random.normal(1, 0.05, (3, 1)),
        [random.uniform(-0.1, 0.4) * 100 * abs(1.1 - contrast)] * 3,
    ]

    def image_at(time: int) -> Image:
        image = cv2.transform(
            part(clip.images[time], cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR), response
        )
        return grey(image) if is_grey else image

    images, masks = (
        list(map(image_at, times)),
        [part(_lenient(clip.masks[time]), cv2.INTER_NEAREST_EXACT) for time in times],
    )
    # The samples come from what follows, as in a run; or from before, like what a long run has learnt.
    first = random.choice([times[0], 0, times[0] - LOOK_AHEAD * np.sign(step)])
    last = np.clip(first + LOOK_AHEAD * (np.sign(step) if first else 1), 0, count - 1)
    sampled = np.linspace(np.clip(first, 0, count - 1), last, SAMPLES).astype(int)
    ahead = list(map(image_at, sampled)) if len(set(sampled)) > SAMPLES / 2 and random.random() < 0.8 else []
    if random.random() < (0.3 if len(clip.labelled) > 20 else 0.7):
        crowd = Crowd(random, np.float32(images[0]), VIEW, stock, len(images), 0, is_grey)
        for time, (image, mask) in enumerate(zip(images, masks, strict=True)):
            mask[crowd.draw(drawn := np.float32(image), time) > 0.5] = 255
            image[:] = grey(cv2.convertScaleAbs(drawn)) if is_grey else cv2.convertScaleAbs(drawn)
    scene = Scene(images, masks, clip.fps / abs(step), ahead, abs(sampled[1] - sampled[0]) / clip.fps)
    return _filmed(scene, motion) if motion else scene


def _filmed(scene: Scene, motion: Motion) -> Scene:
    """Through a camera that moves. The samples are taken from where it starts."""

    def shot(image: Image, mask: Array, time: int) -> tuple[Image, Array]:
        picture, shares = motion.shoot(
            np.float32(image), np.float32(np.dstack([mask == 255, mask == 0])), time
        )
        mask = np.select([shares[..., 0] > 0.5, shares[..., 1] > 0.5], [255, 0], UNKNOWN)
        return cv2.convertScaleAbs(picture), np.uint8(mask)

    ahead = [shot(image, scene.masks[0], 0)[0] for image in scene.ahead]
    images, masks = zip(*map(shot, scene.images, scene.masks, range(FRAMES), strict=False), strict=False)
    return scene._replace(images=list(images), masks=list(masks), ahead=ahead)
