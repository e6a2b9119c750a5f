from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.core.frames import Frame
from bgseg.tracking.single import fourier, spectra
from bgseg.tracking.single.colours import ColourModel, bins_of
from bgseg.tracking.single.correlation import CorrelationFilter, fit
from bgseg.tracking.single.hog import CELL, CHANNELS, CLIP, DIRECTIONS, NOISE, ORIENTATIONS, hog
from bgseg.tracking.single.patches import cut
from bgseg.tracking.single.scale import ScaleFilter
from tests.helpers import cli, names, noisy, texture, write_folder

TRACKERS = ["dcf", "odfs"]
FACE = texture((30, 24), 7, 1.5, contrast=60)
seeds = st.integers(0, 2**16)


def panning(count, speed):
    wide = texture((120, 600), grain=2, contrast=35)
    for index in range(count):
        image = wide[:, 2 * index :][:, :260].copy()
        if 50 + speed * index < 236:
            image[40:70, 50 + speed * index :][:, :24] = FACE
        yield Frame((image[:, :200] * (1 - index / 150)).astype(np.uint8), index + 1, index / 25)


def scene(truth, faces=None, shape=(160, 240)):
    """A face in each box, on still ground."""
    ground, rng = texture(shape, grain=2, contrast=35), np.random.default_rng(0)
    for (x, y, w, h), face in zip(truth, faces or [FACE] * len(truth), strict=True):
        image = ground.copy()
        image[y : y + h, x : x + w] = cv2.resize(face, (w, h))
        yield noisy(image, rng)


def follow(images, first, **values):
    boxes = bgseg.track(images, first, **values)
    return np.array([(box.x, box.y, box.w, box.h, box.confidence) for box in boxes])


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def as_complex(spectrum):
    return spectrum[:, 0] + 1j * spectrum[:, 1]


def naive_hog(patch):
    rows, columns = patch.shape[0] // CELL, patch.shape[1] // CELL
    padded = np.pad(patch.astype(float), ((1, 1), (1, 1), (0, 0)), "reflect")
    cells, spacing = np.zeros((rows + 2, columns + 2, DIRECTIONS)), 2 * np.pi / DIRECTIONS
    for y, x in np.ndindex(patch.shape[:2]):
        gradients = padded[y + 1, x + 2] - padded[y + 1, x] + 1j * (padded[y + 2, x + 1] - padded[y, x + 1])
        steepest = max(gradients, key=lambda g: g.real**2 + g.imag**2)
        nearness = np.cos(np.angle(steepest) - spacing * np.arange(DIRECTIONS)) - np.cos(spacing)
        votes = abs(steepest) * nearness.clip(0) / (1 - np.cos(spacing))
        down = (1 - abs((y + 0.5) / CELL + 0.5 - np.arange(rows + 2))).clip(0)
        across = (1 - abs((x + 0.5) / CELL + 0.5 - np.arange(columns + 2))).clip(0)
        cells += np.outer(down, across)[..., None] * votes
    folded = cells[..., :ORIENTATIONS] + cells[..., ORIENTATIONS:]
    out = np.zeros((rows, columns, CHANNELS))
    for row, column, y, x in np.ndindex(rows, columns, 2, 2):
        energy = (folded[row + y :, column + x :][:2, :2] ** 2).sum() + NOISE
        bins = np.append(cells[row + 1, column + 1], folded[row + 1, column + 1])
        out[row, column] += np.minimum(bins / np.sqrt(energy), CLIP)
    return out


@given(st.integers(1, 4), st.integers(1, 4), st.sampled_from([0, 3, 80]), seeds)
def test_hog_agrees_with_a_naive_one(rows, columns, contrast, seed):
    patch = texture((CELL * rows, CELL * columns), seed, 0.7, contrast=contrast)
    found = hog(patch)
    np.testing.assert_allclose(found[..., :CHANNELS], naive_hog(patch), atol=1e-4)
    assert not found[..., CHANNELS:].any()


@given(st.integers(4, 11), st.integers(1, 9), st.sampled_from([16, 48]), seeds)
def test_products_agree_with_numpy(rows, inner, columns, seed):
    matrix, stack = normal(seed, rows, inner), normal(seed + 1, 3, inner, columns)
    np.testing.assert_allclose(fourier.product(matrix, stack), matrix @ stack, atol=1e-4)


@given(st.sampled_from([7, 9, 15]), st.integers(0, 1), seeds)
def test_the_transforms_agree_with_an_fft(side, margin, seed):
    cells, rows, columns = normal(seed, side, side, 16), np.hanning(side + 2)[1:-1], np.linspace(1, 2, side)
    columns[:margin] = 0
    transform, weights = fourier.Fourier(rows, columns), np.outer(rows, columns)[..., None]
    spectrum = transform.forward(np.ascontiguousarray(cells[:, margin:]))
    expected = np.fft.fft2(np.fft.ifftshift(weights * cells, (0, 1)), axes=(0, 1))[: side // 2 + 1]
    np.testing.assert_allclose(as_complex(spectrum), expected, atol=1e-3)
    np.testing.assert_allclose(transform.inverse(spectrum), (weights**2 * cells)[:, margin:], atol=1e-3)


@given(seeds, st.sampled_from([0.1, 30.0]))
def test_a_fit_solves_the_normal_equations(seed, stiffness):
    weights, sample = normal(seed, 2, 3, 2, 4, 32)
    old, x, wanted = as_complex(weights), as_complex(sample), as_complex(normal(seed + 1, 3, 2, 4))
    response, energy = spectra.correlate(weights, sample)
    np.testing.assert_allclose(response, (old.conj() * x).sum(2), atol=1e-3)
    np.testing.assert_allclose(energy, (abs(x) ** 2).sum(2), atol=1e-3)
    matrices = x[..., None] * x.conj()[..., None, :].astype(complex) + stiffness * np.eye(32)
    expected = np.linalg.solve(matrices, (x * wanted.conj()[..., None] + stiffness * old)[..., None])
    np.testing.assert_allclose(
        as_complex(fit(weights, sample, wanted, stiffness)), expected[..., 0], atol=1e-3
    )


@given(st.integers(-5, 5), st.integers(-5, 5), seeds)
def test_the_response_peaks_at_the_shift(across, down, seed):
    cells = normal(seed, 25, 25, 16)
    model = CorrelationFilter(cells, np.array([5.0, 8.0]))
    response = model.respond(model.sample(np.roll(cells, (down, across), (0, 1))), 50)
    assert divmod(response.argmax(), 50) == (25 + 2 * down, 25 + 2 * across)


@given(st.integers(-8, 8), st.integers(-8, 8))
def test_colours_peak_at_the_shift(across, down):
    patch = np.full((40, 40, 3), 90, np.uint8)
    patch[14:26, 16:24] = 20, 20, 200
    model = ColourModel(bins_of(patch), np.array([8, 12]))
    response = model.respond(bins_of(np.roll(patch, (down, across), (0, 1))))
    assert divmod(response.argmax(), 40) == (20 + down, 20 + across)


@given(st.floats(-0.12, 0.12), seeds)
def test_a_growth_is_measured(growth, seed):
    image, centre, size = texture((120, 120), seed, 3), np.array([60.0, 60.0]), np.array([30.0, 40.0])
    model = ScaleFilter(image, centre, size)
    found = model.growth(model.sample(image, centre, size / np.exp(growth)))
    assert found == pytest.approx(growth, rel=0.25, abs=0.01)  # the window holds a large growth back


@given(st.integers(-30, 50), st.integers(-30, 50), st.integers(1, 2))
def test_a_cut_is_a_slice_of_the_padded_frame(x, y, step):
    image, size = texture((30, 40)), np.array([12, 8])
    part = np.pad(image, ((80, 80), (80, 80), (0, 0)), "edge")[80 + y :, 80 + x :][: 8 * step, : 12 * step]
    found = cut(image, (x, y) + step * size / 2, step * size, size)
    np.testing.assert_allclose(found, part.reshape(8, step, 12, step, 3).mean((1, 3)), atol=0.5)


@pytest.mark.parametrize("tracker", [None, *TRACKERS])
def test_one_object_is_followed_while_the_camera_pans_and_the_light_fades(tracker):
    write_folder("pan", [frame.image for frame in panning(40, 3)])
    cli("track", "pan", "--box", "50,40,24,30", *["--tracker", tracker] * bool(tracker))
    rows = np.loadtxt("pan_tracks.txt", delimiter=",")
    rows[:, 2:4] = (rows[:, 2:4] - 1).round(2)  # MOTChallenge coordinates are 1-based
    assert np.abs(rows[:, 2:6] - [(50 + 3 * index, 40, 24, 30) for index in range(40)]).max() <= 3
    assert np.array_equal(rows[:, 2:7], follow("pan", (50, 40, 24, 30), tracker=tracker or "dcf"))


def test_the_top_left_pixel_is_1_in_mot_rows_and_0_in_csv():
    write_folder("pan", [frame.image for frame in panning(2, 3)])
    cli("track", "pan", "--box", "0,0,24,30", "-o", "t.txt", "-o", "t.csv")
    assert Path("t.txt").read_text().startswith("1,1,1,1,24,30,")
    assert Path("t.csv").read_text().splitlines()[1].startswith("1,0,1,0,0,24,30,")


def test_a_file_names_the_tracker_and_its_seed():
    write_folder("pan", [frame.image for frame in panning(10, 3)])
    for text, values in (("tracker: odfs\nseed: 3", {"tracker": "odfs", "seed": 3}), ("seed: 3", {})):
        Path("box.yaml").write_text(f"box: 50,40,24,30\n{text}\n")
        cli("track", "pan", "--config", "box.yaml", "-o", f"{len(values)}.txt")
        rows = np.loadtxt(f"{len(values)}.txt", delimiter=",")
        rows[:, 2:4] = (rows[:, 2:4] - 1).round(2)  # MOTChallenge coordinates are 1-based
        assert np.array_equal(rows[:, 2:7], follow("pan", (50, 40, 24, 30), **values))


@pytest.mark.parametrize("order", [1, -1], ids=["growing", "shrinking"])
@pytest.mark.parametrize("is_grey", [False, True])
def test_the_box_follows_the_size(order, is_grey):
    truth = [(40 + t, 30, round(24 * 1.02**t), round(30 * 1.02**t)) for t in range(50)][::order]
    images = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if is_grey else image for image in scene(truth)]
    assert np.abs(follow(images, truth[0])[:, :4] - truth).max() <= 3


def test_a_fast_object_that_turns_back_is_followed():
    truth = [(round(108 - 90 * np.cos(t / 4)), 60, 24, 30) for t in range(40)]
    assert np.abs(follow(scene(truth), truth[0])[:, :4] - truth).max() <= 3


def test_an_object_is_found_again_after_it_was_hidden():
    truth, wall = [(20 + 3 * t, 60, 24, 30) for t in range(60)], texture((160, 45), 3, 3, mean=90)
    images = list(scene(truth))
    for image in images:
        image[:, 100:145] = wall
    rows = follow(images, truth[0])
    assert np.abs(rows[-8:, :4] - truth[-8:]).max() <= 3
    assert rows[27:34, 4].max() < 0.5 < rows[-8:, 4].min()


def test_an_object_that_changes_its_looks_is_followed():
    truth, other = [(20 + 3 * t, 60, 24, 30) for t in range(50)], texture((30, 24), 8, 1.5, contrast=60)
    faces = [cv2.addWeighted(FACE, 1 - share, other, share, 0) for share in (np.arange(50) / 12).clip(0, 1)]
    assert np.abs(follow(scene(truth, faces), truth[0])[:, :4] - truth).max() <= 4


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_large_object_is_followed_in_1080p(tracker):
    wide = cv2.resize(texture((120, 220), grain=2), (2200, 1200))
    images = [wide[5 * t :, 20 * t :][:1080, :1920] for t in range(8)]
    truth = [(900 - 20 * t, 400 - 5 * t, 400, 300) for t in range(8)]
    assert np.abs(follow(images, truth[0], tracker=tracker)[:, :4] - truth).max() <= 12


@pytest.mark.parametrize("box", [(0, 0, 64, 48), (30, 20, 4, 4), (0, 20, 64, 4), (-5, -5, 20, 20)])
@pytest.mark.parametrize("contrast", [0, 30])
def test_nothing_moves_in_a_still_scene(box, contrast):
    rows = follow([texture((48, 64), contrast=contrast)] * 30, box)
    assert np.abs(rows[:, :4] - rows[0, :4]).max() <= 1


@st.composite
def spans(draw):
    """A frame's side, and a box's start and length along it."""
    side = draw(st.integers(4, 90))
    length = draw(st.integers(4, side))
    return side, draw(st.integers(0, side - length)), length


@pytest.mark.parametrize("tracker", TRACKERS)
@given(spans(), spans(), st.lists(st.tuples(seeds, st.sampled_from([0, 5, 200])), min_size=2, max_size=6))
def test_any_box_in_any_frames_stays_sane(tracker, across, down, looks):
    (columns, x, w), (rows, y, h) = across, down
    images = [texture((rows, columns), seed, mean=seed % 256, contrast=contrast) for seed, contrast in looks]
    found = follow(images, (x, y, w, h), tracker=tracker)
    centres, sizes = found[:, :2] + found[:, 2:4] / 2, found[:, 2:4]
    assert found[0].tolist() == [x, y, w, h, 1] and ((found[:, 4] >= 0) & (found[:, 4] <= 1)).all()
    assert ((centres >= -0.5) & (centres <= (columns + 0.5, rows + 0.5))).all()
    assert ((sizes >= 4) & (sizes <= (columns, rows))).all()


@pytest.mark.parametrize("tracker", TRACKERS)
def test_an_object_that_leaves_keeps_a_box_in_the_frame(tracker):
    boxes = list(bgseg.track(panning(60, 6), "50,40,24,30", tracker=tracker))
    assert len(boxes) == 60 and all(0 <= box.cx <= 200 for box in boxes)


@pytest.mark.parametrize("box", ["300,10,20,20", "10,10,0,5", "1,2,3"])
def test_a_wrong_box_is_refused(box, clip):
    assert "box" in cli("track", clip, "--box", box, status=2).stderr
    assert names() == ["clip.mkv"]


def test_an_unknown_tracker_is_refused(clip):
    assert "dcf, odfs" in cli("track", clip, "--box", "5,5,9,9", "--tracker", "kcf", status=2).stderr
