"""The scenes and examples that the network learns from. Nothing is trained here."""

from pathlib import Path

import numpy as np
import pytest

from bgseg.segmentation.subtractors.adaptive.network import WEIGHTS
from tests.helpers import PARK, texture
from training import examples, folds, nuisances, scenes
from training.textures import photographs
from training.things import Stock

EFFECTS = [*nuisances.BEHIND, *nuisances.LIGHT, *nuisances.IN_FRONT]


def test_a_seed_gives_one_scene_with_objects_in_it():
    first, again, other = (
        scenes.draw(np.random.default_rng(seed), Stock(photographs())) for seed in (3, 3, 4)
    )
    assert np.array_equal(first.images, again.images) and not np.array_equal(first.images, other.images)
    assert np.shape(first.masks) == (scenes.FRAMES, *scenes.VIEW) and np.unique(first.masks).tolist() == [
        0,
        255,
    ]


@pytest.mark.parametrize("make", EFFECTS, ids=lambda make: make.__name__)
def test_each_nuisance_changes_with_time(make):
    ground = np.float32(texture(scenes.VIEW))
    effect, painted = make(np.random.default_rng(1), ground), [ground.copy() for _ in range(scenes.FRAMES)]
    for time, scene in enumerate(painted):
        effect(scene, time)
    assert np.isfinite(painted).all() and np.ptp(painted, axis=0).max() > 3


@pytest.mark.parametrize(("weights", "sequences"), [(None, ()), (WEIGHTS, (PARK,))], ids=["drawn", "cut"])
def test_in_an_example_the_objects_differ_from_the_background(weights, sequences):
    (folder := Path("stage").absolute()).mkdir()
    examples.make(examples.Shard(folder / "0.npy", (0,), 4, weights, sequences, 1))
    made = np.load(folder / "0.npy")
    difference, truth = np.abs(made[..., examples.DIFFERENCE]), made[..., examples.TRUTH]
    active = made[..., examples.ACTIVE] > 0
    assert difference[active & (truth == 1)].mean() > 1.3 * difference[active & (truth == 0)].mean()


def test_every_sequence_has_a_network_that_did_not_learn_from_it():
    learnt = np.load(WEIGHTS)["trained_on"]
    assert len(learnt) and all(folds.weights_for(Path(name)) != WEIGHTS for name in learnt)
    assert folds.weights_for(PARK) == WEIGHTS
