"""Drawn scenes with exact masks."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from bgseg.core.arrays import Array, Image
from training import nuisances
from training.camera import Camera, compressed
from training.nuisances import Effect
from training.textures import between, colour, grain, region, surface
from training.things import Crowd, Stock

VIEW = 128, 160
FRAMES, SPAN = 44, 400  # those that are segmented, and those from which the look ahead takes its samples
UNKNOWN = 128  # in a mask


class Scene(NamedTuple):
    images: list[Image]
    masks: list[Array]
    fps: float
    ahead: list[Image]  # none for a causal run
    spacing: float  # seconds between those


def _some(
    random: Generator, ground: Array, shares: Mapping[Callable[[Generator, Array], Effect], float]
) -> list[Effect]:
    return [make(random, ground) for make, share in shares.items() if random.random() < share]


def _ground(random: Generator, shape: tuple[int, int], stock: Stock) -> Array:
    ground = surface(random, shape, stock.pictures)
    for _ in range(random.integers(3)):
        other = surface(random, shape, stock.pictures, random.choice(["plain", "plain", "clutter", "photo"]))
        ground += region(random, shape)[..., None] * (other - ground)
    if random.random() < 0.4:  # asphalt, grass and sand, whose grain a codec drags along with a shadow
        ground += between(random, 1.5, 9) * grain(random, shape, between(random, 1, 2.2))[..., None]
    return np.float32(ground * random.uniform(0.65, 1) + random.uniform(0, 45))


def _plain_patches(random: Generator, ground: Array) -> Array:
    """Paint some on the ground. Objects take on their colours there, as a coat matches a wall in places."""
    patches = np.zeros(ground.shape[:2], bool)
    for _ in range(random.integers(3, 9)):
        (top, left), (height, width) = random.integers(patches.shape), random.integers(6, 26, 2)
        box = np.s_[top : top + height, left : left + width]
        ground[box], patches[box] = colour(random, 1.4), True
    return patches


def draw(random: Generator, stock: Stock) -> Scene:
    camera = Camera(random, VIEW)
    shape, looks_ahead = camera.scene_shape, random.choice(["far", "near", "not"], p=[0.65, 0.08, 0.27])
    times = [*range(FRAMES), *(range(FRAMES + 16, SPAN, 24) if looks_ahead == "far" else ())]
    ground = _ground(random, shape, stock)
    behind, light, in_front = (
        _some(random, ground, s) for s in (nuisances.BEHIND, nuisances.LIGHT, nuisances.IN_FRONT)
    )
    patches = _plain_patches(random, ground) if random.random() < 0.22 else None
    crowd = Crowd(random, ground, VIEW, stock, FRAMES, times[-1] + 1, camera.is_grey)
    # Posts, rails and furniture, behind which the objects pass.
    posts = (
        grain(random, shape, *((200, 0.05) if random.random() < 0.5 else (30, 2))) > 1.1
        if random.random() < 0.15
        else None
    )
    if posts is not None:
        ground[posts] = surface(random, shape, stock.pictures)[posts]

    haste = int(random.choice([1, 3, 12], p=[0.1, 0.2, 0.7]))
    empty_until = random.integers(4, 20) if looks_ahead == "not" and random.random() < 0.65 else 0

    images, masks = [], []
    for time in times:
        scene = ground.copy()
        for effect in behind:
            effect(scene, time)
        # Real runs are long, so most have seen the ground: before the objects came, or after they had gone.
        moment = time if time < FRAMES else haste * time
        empty = scene.copy()
        cover = crowd.draw(scene, moment) if time >= empty_until else np.zeros(shape, np.float32)
        if patches is not None:
            matching = patches & (cv2.erode(cover, np.ones((5, 5), np.uint8)) > 0.9)
            scene[matching] = empty[matching]
        if posts is not None:
            scene[posts], cover[posts] = ground[posts], 0
        for effect in (*light, *in_front):
            effect(scene, time)
        image, cover = camera.shoot(scene, cover, time)
        images.append(image)
        masks.append((cover > 0.5) * np.uint8(255))
    images = images if camera.is_ideal or random.random() < 0.1 else compressed(random, images)
    ahead = {"far": images[:FRAMES:22] + images[FRAMES:], "near": images[:FRAMES:2], "not": []}[looks_ahead]
    fps = random.choice([2, 5, 10, 25], p=[0.05, 0.2, 0.25, 0.5] if ahead else [0.15, 0.35, 0.2, 0.3])
    return Scene(
        images[:FRAMES], masks[:FRAMES], float(fps), ahead, (24 if looks_ahead == "far" else 2) / fps
    )
