"""Our own inference, against the trained network's stored output and against plain numpy."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bgseg.kernels.layers import INPUT, TILE
from bgseg.segmentation.subtractors.adaptive import network
from bgseg.segmentation.subtractors.adaptive.network import LAYERS, Network


def enlarged(planes, factor):
    return planes.repeat(factor, -2).repeat(factor, -1)


def naive_logits(cues, tiles):
    stored, outputs = np.load(network.WEIGHTS), {INPUT: cues.astype(np.int64)}
    for name, layer in LAYERS.items():
        padded = np.pad(outputs[layer.source], [(0, 0), *[(layer.padding,) * 2] * 2])
        reach = layer.dilation * (layer.size - 1) + 1
        windows = np.lib.stride_tricks.sliding_window_view(padded, (reach, reach), (1, 2))
        windows = windows[:, :: layer.stride, :: layer.stride, :: layer.dilation, :: layer.dilation]
        sums = np.einsum("oikl,iyxkl->oyx", stored[name], windows) + stored[f"{name}_bias"][:, None, None]
        sums = (sums >> 12) + (enlarged(outputs[layer.context], 2) if layer.context else 0)
        outputs[name] = sums.clip(-(2**15) if name == "logits" else 0, 2**15 - 1)
        outputs[name] *= enlarged(tiles, sums.shape[1] // len(tiles))
    return (
        outputs["logits"].reshape(4, 4, *sums.shape[1:]).transpose(2, 0, 3, 1).reshape(cues.shape[1:]) / 128
    )


def probability(logits, tiles):
    return 255 * (0.5 + 0.5 * np.tanh(logits / 2.0)) * enlarged(tiles, TILE)


def test_it_gives_what_the_trained_network_gave():
    check = np.load(Path(__file__).with_name("data") / "network.npz")
    net = Network(check["tiles"].shape, 1)
    net.input[:] = check["cues"]
    soft, expected = (
        net(np.flatnonzero(check["tiles"]), 0),
        probability(np.float32(check["logits"]), check["tiles"]),
    )
    assert 0.05 < (expected > 127).mean() < 0.6
    assert np.abs(soft - expected).max() < 12 and np.abs(soft - expected).mean() < 1


@settings(max_examples=10)
@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 99))
def test_any_tiles_agree_with_the_definition_whatever_was_active_before(rows, columns, seed):
    rng, net = np.random.default_rng(seed), Network((rows, columns), 1)
    for share in (0.9, 0.5):
        tiles = rng.random((rows, columns)) < share
        net.input[:] = enlarged(rng.integers(-90, 91, (16, rows * 2, columns * 2)), 8) + rng.integers(
            -30, 31, net.input.shape
        )
        soft, logits = net(np.flatnonzero(tiles), 0), naive_logits(net.input, tiles)
        assert np.array_equal(soft > 127, (logits >= 0) & enlarged(tiles, TILE))
        assert np.abs(soft - probability(logits, tiles)).max() < 4


@pytest.mark.parametrize("features", ["", "+sse2", "+sse2,+avx,+avx2"], ids=["portable", "sse2", "avx2"])
def test_other_processors_get_the_same_sums(features):
    if os.uname().machine != "x86_64":
        pytest.skip("these are features of x86")
    environment = {**os.environ, "NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "definition"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]


def test_the_weights_are_small_and_hold_no_pickle():
    assert network.WEIGHTS.stat().st_size < 300_000
    assert {array.dtype.kind for array in dict(np.load(network.WEIGHTS, allow_pickle=False)).values()} <= set(
        "iU"
    )
