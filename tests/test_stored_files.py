"""Files that released versions wrote still open.

`data/release-0.1.tar.xz` is from commit 44b3c25, and `data/release-0.2.tar.xz` from 4ff7340. Each holds
what `bgseg methods NAME` printed, and a continuous batch of `camera/` with a later recording in `later/`.
The second also holds a saved model of each method, with the masks that it gave for the next ten frames.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import bgseg
from bgseg.core import columns
from bgseg.evaluation.metrics import Counts
from bgseg.pipeline.config import resolve
from tests.batch.helpers import read_outputs
from tests.helpers import cli, moving_square, read_rows

METHODS = ["adaptive", "afabs-choquet", "afabs-sugeno", "lbp-som", "fch", "fusion-choquet", "fusion-sugeno"]
BATCH_OPTIONS = {
    "0.1": (),
    "0.2": ("--line", "gate=50%,0 50%,100%", "--zone", "left=0,0,50%,100%", "--linger", 5),
}


def extract_release(version):
    shutil.unpack_archive(Path(__file__).with_name("data") / f"release-{version}.tar.xz")


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_of_0_2_gives_the_same_masks(method):
    extract_release("0.2")
    model = bgseg.load(f"models/{method}.npz")
    masks = np.array([model.apply(image[12:36, 32:]) for image in moving_square(30)[0][20:]])
    expected = np.load("models/masks.npz")[method]
    assert expected.any()
    assert np.mean(masks != expected) < 0.002  # other vector instructions round differently


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_has_the_arrays_and_settings_of_0_2(method):
    extract_release("0.2")
    stored = np.load(f"models/{method}.npz")
    bgseg.load(f"models/{method}.npz").save("again.npz")
    saved = np.load("again.npz")
    assert yaml.safe_load(saved["bgseg.json"])["settings"] == yaml.safe_load(stored["bgseg.json"])["settings"]
    assert sorted(saved) == sorted(stored)
    for name in set(stored) - {"bgseg.json"}:
        assert saved[name].dtype == stored[name].dtype


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_every_key_of_a_parameter_file_keeps_its_value(version):
    extract_release(version)
    for method in METHODS:
        path = Path(f"parameters/{method}.yaml")
        assert resolve(config=path).to_dict().items() >= yaml.safe_load(path.read_text()).items()


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_a_batch_directory_is_resumed_with_all_its_results(version):
    extract_release(version)
    outputs = read_outputs("results")
    events = read_rows("results/events.csv")
    options = ("--events", "--tracks", "--continuous", "--gap", 0.5, "--patience", 1, *BATCH_OPTIONS[version])
    assert "3 inputs, of which 3 are already done" in cli("batch", "camera", "-o", "results", *options).stderr
    assert read_outputs("results") == outputs
    assert read_rows("results/events.csv") == events
    shutil.move("later/3.mp4", "camera")
    assert "4 inputs, of which 3 are already done" in cli("batch", "camera", "-o", "results", *options).stderr
    assert [row["source"] for row in read_rows("results/events.csv")] == ["camera/0.mp4", "camera/2.mp4"]
    assert read_outputs("results").keys() > outputs.keys()


def test_the_public_named_tuples_have_the_names_of_the_columns():
    assert bgseg.Box._fields == columns.BOX_COLUMNS
    assert bgseg.Event._fields == columns.EVENT_COLUMNS
    assert bgseg.Crossing._fields == columns.CROSSING_COLUMNS
    assert len(Counts._fields) == len(columns.COUNT_COLUMNS)
