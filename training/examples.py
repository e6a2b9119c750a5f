"""Training examples: what the network sees while the real method runs over a scene, with the right mask."""

import functools
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cv2
import numpy as np
from numpy.random import Generator

import bgseg
from bgseg.core.arrays import Array, Shape
from bgseg.kernels.layers import TILE
from bgseg.segmentation.subtractors.adaptive import Adaptive, input_features, network
from training import footage, scenes
from training.scenes import UNKNOWN, VIEW, Scene
from training.textures import photographs
from training.things import Stock

CROP = 96, 96
PER_SCENE = 14
BUSY = 0.5  # a crop with a smaller share of active tiles is kept less often, since it teaches less
TRUTH, ACTIVE = (
    input_features.INPUT_CHANNEL_COUNT,
    input_features.INPUT_CHANNEL_COUNT + 1,
)  # the planes after the cues; truth is 1, 0, or -1 for unknown
DIFFERENCE, RED, BLUE = 5, 7, 8  # the cues of brightness and colour against their noise
PLAIN = 75  # a cue of this size is plain to see


class Shard(NamedTuple):
    """One file of examples."""

    path: Path
    seed: tuple[int, ...]
    scenes: int
    weights: Path | None  # of the network whose masks guide the model; with none, a threshold does
    sequences: tuple[Path, ...]  # labelled footage to mix in
    cut_share: float  # of the scenes that are cut from it; the others are drawn with its pictures


class Threshold(network.Network):
    """Stands in for the network until there is one."""

    def __init__(self, tiles: Shape, threads: int) -> None:
        self.input = np.zeros(
            (input_features.INPUT_CHANNEL_COUNT, tiles[0] * TILE, tiles[1] * TILE), np.int16
        )
        self.active, self._scratch = np.zeros(0, np.intp), np.empty(1)

    def __call__(self, tiles: Array, prior: Array | float) -> Array:
        self.active = tiles
        return np.uint8(255) * (
            cv2.blur(np.abs(self.input[DIFFERENCE]), (5, 5)) * active_pixels(self) > PLAIN
        )


def active_pixels(net: network.Network) -> Array:
    tiles = np.zeros([side // TILE for side in net.input.shape[1:]], np.int8)
    tiles.flat[net.active] = 1
    return tiles.repeat(TILE, 0).repeat(TILE, 1)


def _fair_truth(mask: Array, resident: Array, method: Adaptive) -> Array:
    """What cannot be seen is left unknown, or the network would learn to invent it.

    That is an object which hardly differs anywhere, and what the model may have taken in of one that stood.
    """
    differs = np.abs(method.network.input[[DIFFERENCE, RED, BLUE]]).max(axis=0) > PLAIN
    differs &= active_pixels(method.network) > 0
    count, labels = cv2.connectedComponents(np.uint8(mask == 255))
    shown = np.bincount(labels.ravel(), differs.ravel(), count) / np.bincount(
        labels.ravel(), minlength=count
    ).clip(1)
    near = cv2.blur(np.float32(differs), (7, 7)) > 0.3
    hidden = (mask == 255) & ((shown[labels] < 0.12) | (resident & ~near & (shown[labels] < 0.6)))
    truth = np.where((mask == UNKNOWN) | hidden, -1, mask > 0)
    return np.where(method.follower.hidden[method.grid.inside] > 0, -1, truth)


def examples_of(random: Generator, scene: Scene) -> list[Array]:
    model, examples = bgseg.create("adaptive", threads=1, fps=scene.fps, look_ahead=3600), []
    model.prime(bgseg.Frame(image, index, index * scene.spacing) for index, image in enumerate(scene.ahead))
    labelled = [index for index, mask in enumerate(scene.masks) if (mask != UNKNOWN).any()]
    # The few frames with true labels go first, before those in which only drawn objects are known.
    wanted = sorted(random.permutation(labelled), key=lambda index: scene.masks[index].min() > 0)[:PER_SCENE]
    # For a camera that moves, this is only roughly where they stood.
    resident = (np.mean(scene.masks[::4], axis=0) > 150) | (scene.masks[0] == 255)
    for index, image in enumerate(scene.images[: max(wanted, default=0) + 1]):
        before = model.method and model.method.network.active
        model.apply(image)
        method = model.method
        # The network has not run on a first frame, or on one in which the whole view changed.
        if index in wanted and method.network.active is not before and len(method.network.active):
            mask, warp = scene.masks[index], method.follower.camera.warp
            truth = _fair_truth(warp.to_model(mask, cv2.INTER_NEAREST) if warp else mask, resident, method)
            planes = np.concatenate(
                [method.network.input, [truth, active_pixels(method.network)]],
                dtype=np.int8,
                casting="unsafe",
            )
            corners = [TILE * random.integers((np.subtract(VIEW, CROP)) // TILE + 1) for _ in range(3)]
            crops = (planes[:, top : top + CROP[0], left : left + CROP[1]] for top, left in corners)
            crop = max(crops, key=lambda crop: np.count_nonzero(crop[ACTIVE]))
            if random.random() < (crop[ACTIVE] & (crop[TRUTH] >= 0)).mean() / BUSY + 0.25:
                examples.append(crop.transpose(1, 2, 0).copy())
    return examples


@functools.cache
def _clips(sequences: tuple[Path, ...], work: Path) -> tuple[list[footage.Clip], Stock]:
    clips = [footage.load(sequence, work) for sequence in sequences]
    return clips, footage.stock_of(clips, np.random.default_rng(0)) if clips else Stock(photographs())


def make(shard: Shard) -> None:
    cv2.setNumThreads(1)
    clips, stock = _clips(shard.sequences, shard.path.parent.parent / "footage")
    shares, examples = np.array(list(map(footage.share_of, clips))), []
    guide = ("WEIGHTS", shard.weights) if shard.weights else ("Network", Threshold)
    with mock.patch.object(network, *guide):
        for index in range(shard.scenes):
            random = np.random.default_rng([*shard.seed, index])
            if clips and random.random() < shard.cut_share:
                scene = footage.cut(random, clips[random.choice(len(clips), p=shares / shares.sum())], stock)
            else:
                scene = scenes.draw(random, stock)
            examples += examples_of(random, scene)
    with shard.path.with_suffix(".part").open("wb") as file:
        np.save(file, np.ascontiguousarray(examples))
    shard.path.with_suffix(".part").replace(shard.path)
