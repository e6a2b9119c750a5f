"""Each physical cause that fools a background model, on a scene that is drawn to show it."""

import cv2
import numpy as np
import pytest

import bgseg
from bgseg.segmentation.features.planes import Planes
from bgseg.segmentation.subtractors.adaptive import light, modes, view
from tests.helpers import PARK, cli, iou, noisy, texture

SHAPE = (120, 160)
SCENE = texture(SHAPE, grain=2, mean=130, contrast=18)
INSIDE = view.Grid(SHAPE).inside
BOX = np.s_[40:90, 60:90]


def film(frames, fps=25, sigma=1.5, **settings):
    rng, model = np.random.default_rng(0), bgseg.create("adaptive", fps=fps, **settings)
    return np.array([model.apply(noisy(frame, rng, sigma)) for frame in frames]) > 0


def with_object(scene, box=BOX, colour=(40, 50, 200)):
    frame = scene.copy()
    frame[box] = colour if scene.ndim == 3 else 30
    return frame


def area(box=BOX, shape=SHAPE):
    inside = np.zeros(shape, bool)
    inside[box] = True
    return inside


def lit(scene, gain):
    return np.clip(scene * np.float32(gain), 0, 255).astype(np.uint8)


def test_the_example_clip():
    cli("run", PARK, "--truth", PARK, "--min-f", 0.92)


@pytest.mark.parametrize("fps", [1, 5, 25, 60])
def test_an_object_that_stops_stays_for_the_hold_time(fps):
    masks = film([SCENE] * (8 * fps) + [with_object(SCENE)] * (9 * fps), fps, hold=6)
    assert iou(masks[12 * fps], area()) > 0.9 and not masks[-1].any()


def test_by_default_a_person_who_waits_is_kept():
    assert iou(film([SCENE] * 25 + [with_object(SCENE)] * 300, fps=5)[-1], area()) > 0.9


@pytest.mark.parametrize("stay", [1, 200])
def test_an_object_in_the_first_frame_leaves_no_ghost(stay):
    assert not film([with_object(SCENE)] * stay + [SCENE] * 15)[-1].any()


def test_a_reflection_that_was_hidden_for_a_while_is_no_object_when_it_returns():
    shiny = with_object(SCENE, colour=(230, 230, 230))
    assert not film([shiny] * 150 + [SCENE] * 15 + [shiny] * 5, fps=10)[-5:].any()


def test_a_sky_keeps_its_brightness_while_the_ground_darkens():
    frames = [
        np.vstack([np.full((30, 160, 3), 225, np.uint8), lit(SCENE[30:], 0.995**i)]) for i in range(100)
    ]
    model = bgseg.create()
    assert not any(model.apply(frame).any() for frame in frames)
    assert np.abs(model.background()[:24].astype(int) - 225).max() < 12


def test_water_is_background_even_after_a_frozen_start():
    def water(index):
        return np.vstack([SCENE[:30], texture((90, 160), index, 0.8, contrast=35)])

    masks = film([water(0)] * 10 + [water(index) for index in range(200)] + [with_object(water(999))])
    assert masks[-30:-1].mean() < 0.01 and iou(masks[-1], area()) > 0.8


def test_a_grey_boat_that_is_no_darker_than_the_waves():
    frames = [texture(SHAPE, index, 0.7, 150, 35)[..., 1] for index in range(200)]
    frames[-1][BOX] = 85
    assert iou(film(frames)[-1], area()) > 0.7


def test_camera_shake():
    wide, rng = texture((160, 200), grain=3, contrast=40), np.random.default_rng(1)
    frames = [wide[20 + dy :, 20 + dx :][:120, :160] for dy, dx in [(0, 0), *rng.integers(-5, 6, (40, 2))]]
    masks = film([*frames, with_object(frames[7])])
    assert masks[:-1].mean() < 0.003 and iou(masks[-1], area()) > 0.85


def test_a_camera_that_creeps_further_than_a_shake_is_followed():
    wide = texture((120, 220), grain=3, contrast=40)
    frames = [wide[:, index // 10 :][:, :160] for index in range(400)]
    masks = film([*frames, with_object(frames[-1])])
    assert masks[:-1].mean() < 0.003 and iou(masks[-1], area()) > 0.85


def test_rain_is_no_object_but_a_faint_walker_in_it_is():
    rng, night = np.random.default_rng(0), texture(SHAPE, grain=4, mean=45, contrast=5)[..., 1]
    frames, places = [], [area(np.s_[50:95, x : x + 16]) & (x > 20) for x in range(-40, 60)]
    for place in places:
        streaks = np.zeros(SHAPE, np.uint8)
        for x, y in rng.integers(0, 160, (6, 2)).tolist():
            cv2.line(streaks, (x, y), (x + 3, y + 25), 50)
        frames.append(np.where(place, np.uint8(60), night) + cv2.GaussianBlur(streaks, (0, 0), 0.8))
    masks = film(frames, sigma=1)
    assert masks[20:60].mean() < 0.002 and iou(masks[70:], places[70:]) > 0.8


def test_a_cast_shadow_is_no_object():
    frame = with_object(SCENE)
    shade = cv2.GaussianBlur(area(np.s_[75:95, 90:150]).astype(np.float32), (0, 0), 1.5)
    assert iou(film([SCENE] * 40 + [lit(frame, 1 - 0.3 * shade[..., None])])[-1], area()) > 0.85


def test_a_part_that_matches_the_background_is_filled():
    scene = with_object(SCENE, np.s_[55:75, 68:82])
    assert film([scene] * 40 + [with_object(scene)])[-1][55:75, 68:82].all()


def test_a_real_gap_is_not_filled():
    frame = with_object(SCENE)
    frame[55:75, 68:82] = SCENE[55:75, 68:82]
    assert not film([SCENE] * 40 + [frame])[-1][58:72, 71:79].any()


def test_noise_that_jumps_at_a_keyframe():
    jolt = cv2.resize(
        np.random.default_rng(0).normal(0, 4, (30, 40, 3)), SHAPE[::-1], interpolation=cv2.INTER_NEAREST
    )
    assert film([SCENE] * 40 + [SCENE + jolt] * 5).mean((1, 2)).max() < 0.005


@pytest.mark.parametrize("gain", [0.55, 0.8, 1.3, 1.6])
def test_a_step_of_exposure_hides_no_object_and_makes_none(gain):
    masks = film([SCENE] * 40 + [lit(SCENE, gain)] * 5 + [lit(with_object(SCENE), gain)])
    assert not masks[:-1].any() and iou(masks[-1], area()) > 0.9


def test_dusk():
    assert not film([lit(SCENE, 0.99**index) for index in range(200)]).any()


@pytest.mark.parametrize("softness", [1, 15])
def test_a_lamp_that_lights_part_of_the_scene(softness):
    pool = cv2.GaussianBlur(area(np.s_[20:100, 30:110]).astype(np.float32), (0, 0), softness)
    masks = film([SCENE] * 60 + [lit(SCENE, 1 + 0.5 * pool[..., None])] * 20)
    assert masks[-1].mean() < 0.005


INFRARED = np.dstack([cv2.transform(SCENE, np.array([[-1.5, 2.5, -0.3, 10]]))] * 3)
NEW_SCENES = {
    "cut": texture(SHAPE, 5, 2, 130, 18),
    "moved far": np.roll(SCENE, 40, axis=1),
    "nudged": np.roll(SCENE, 4, axis=1),
    "infrared": INFRARED,
    "lights off": lit(SCENE, 0.25),
}


@pytest.mark.parametrize("change", NEW_SCENES)
def test_a_new_scene_is_learnt_within_a_second(change):
    scene = NEW_SCENES[change]
    masks = film([SCENE] * 100 + [scene] * 40 + [with_object(scene)])
    assert masks[:-1].mean((1, 2)).max() < 0.02 and not masks[125:-1].any()
    assert iou(masks[-1], area()) > 0.85


def test_the_lit_room_is_remembered_through_the_dark():
    masks = film([SCENE] * 60 + [lit(SCENE, 0.05)] * 100 + [with_object(SCENE)] * 2)
    assert iou(masks[-2], area()) > 0.9


def test_a_crowd_that_hides_most_of_the_view_stays_foreground():
    crowd = texture((120, 160), 3, 4, 60, 30) // np.uint8((3, 1, 2))
    cover = [np.roll(area(np.s_[:, : min(12 * index, 128)]), 9 * index, 1) for index in range(200)]
    frames = [np.where(where[..., None], np.roll(crowd, 9 * i, 1), SCENE) for i, where in enumerate(cover)]
    assert iou(film([SCENE] * 10 + frames)[-50:], cover[-50:]) > 0.9


@pytest.mark.parametrize("colour", [(40, 50, 200), (50, 50, 50), (200, 200, 200)], ids=str)
def test_an_object_8_pixels_wide_in_1080p(colour):
    scene, model = texture((1080, 1920), grain=4, mean=130, contrast=12), bgseg.create("adaptive")
    for _ in range(10):
        model.apply(scene)
    for x in range(900, 912, 4):
        box = np.s_[500:508, x : x + 8]
        assert iou(model.apply(with_object(scene, box, colour)), area(box, (1080, 1920))) > 0.4


def test_sensitivity_finds_fainter_objects():
    frames = [SCENE] * 40 + [np.clip(SCENE + area()[..., None] * np.array([-6, 0, 6]), 0, 255)]
    assert not film(frames)[-1].any() and iou(film(frames, sensitivity=2.5)[-1], area()) > 0.7


def seen(image):
    """The planes of an image, its Y, Cr and Cb, and a model that has seen only it."""
    image = np.ascontiguousarray(image)
    image.flags.writeable = False
    planes, grid = Planes(SHAPE, view.MARGIN, 1).fill(image), view.Grid(SHAPE)
    view.describe(planes, frame := grid.plane(np.int16, 3))
    view.extend(frame[view.Y], grid.plane(np.float32))
    model = modes.Model(grid.plane(np.int16, 4, 3), grid.plane(np.float32, 4), grid.plane(np.int16, 3))
    modes.seed(model, frame, INSIDE, 1)
    return planes, frame, model


def test_the_planes_are_ycrcb():
    colour = cv2.cvtColor(SCENE, cv2.COLOR_BGR2YCrCb) - np.array([0, 128, 128])
    assert np.abs(seen(SCENE)[1][INSIDE] - np.moveaxis(colour, 2, 0)).max() <= 1


def test_the_gain_is_found_beside_an_object():
    frame = seen(lit(with_object(SCENE), 0.7))[1]
    found = light.measure(frame, seen(SCENE)[2].modes[0], np.zeros(frame.shape[1:], np.uint8), 0)
    assert np.exp(found.log_gain) == pytest.approx(0.7, abs=0.015)


def test_evidence_agrees_with_its_formula():
    rng, model = np.random.default_rng(0), seen(SCENE)[2]
    frame = seen(noisy(SCENE, rng, 14))[1]
    model.modes[1] = seen(texture(SHAPE, 9, 2, 130, 18))[2].modes[0]
    model.weights[1] = model.weights[0] * rng.random(frame.shape[1:]) * 0.3
    model.noise[:] = rng.integers(0, 300, model.noise.shape)
    sight = modes.CompensatedFrame(
        frame, np.ones((30, 160), np.float32), np.zeros(frame.shape[1:], np.uint8), *np.float32([0, 0, 1])
    )
    modes.compare(sight, model, evidence := np.zeros(frame.shape[1:], np.uint8), 0, 120)

    noise, distances = model.noise / 128, []
    for mode in model.modes[:2] / 128:
        ratio = np.clip((frame[0] + 4) / (mode[0] + 4), 0.25, 1.5)
        luma = (frame[0] - mode[0]) / (4 + 0.03 * frame[0] + 2.5 * noise[0])
        fitted = (frame[1:] * mode[1:]).sum(0) / ((mode[1:] ** 2).sum(0) + 1e-3)
        scale = fitted.clip(np.minimum(ratio, 1), np.maximum(ratio, 1))
        chroma = np.abs(frame[1:] - scale * mode[1:]).sum(0) / (3 + 0.015 * frame[0] + 3 * noise[1])
        distances.append(np.hypot(luma, chroma))
    expected = np.where(model.weights[1] >= 0.15 * model.weights[0], np.minimum(*distances), distances[0])
    clear = distances[0][INSIDE] > 0.71  # below that, the other modes need not be looked at
    assert np.abs(evidence - (48 * expected).clip(max=255))[INSIDE][clear].max() < 0.6
