"""A camera that pans, tilts, zooms or is held by hand, filming a drawn world."""

import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bgseg
from bgseg.core.homography import reach, shift
from bgseg.segmentation.alignment.registration import register
from bgseg.segmentation.subtractors.adaptive import modes, view
from bgseg.segmentation.subtractors.adaptive.motion_compensation import ground
from tests.helpers import as_run, cli, iou, noisy, read_masks, segment, texture, write_video

SHAPE = (144, 192)
WORLD = cv2.addWeighted(texture((400, 1500), 1, 2, 130, 30), 1, texture((400, 1500), 2, 9, 128, 22), 1, -128)
PAINT = texture((400, 1500), 3, 1.5, 150, 35) // np.uint8((4, 3, 1))


def aim(x, y=200, zoom=1, roll=0):
    """From the world to the frame of a camera that looks at (x, y)."""
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), roll, zoom), (0, 0, 1)])
    return shift(SHAPE[1] / 2, SHAPE[0] / 2) @ turn @ shift(-x, -y)


def shoot(aims, places=None, world=WORLD, size=(18, 44)):
    """Frames and true masks. `places` has the middle of an object in the world, or None, for each frame."""
    rng, frames, truth = np.random.default_rng(0), [], []
    for placing, place in zip(aims, places or [None] * len(aims), strict=True):
        frame, cover = cv2.warpPerspective(world, placing, SHAPE[::-1]), np.zeros(SHAPE, bool)
        if place is not None:
            own = placing @ shift(*np.subtract(place, np.divide(size, 2)))
            cover = cv2.warpPerspective(np.ones(size[::-1], np.float32), own, SHAPE[::-1]) > 0.5
            frame[cover] = cv2.warpPerspective(PAINT, own, SHAPE[::-1], borderMode=cv2.BORDER_REFLECT)[cover]
        frames.append(noisy(frame, rng, 1.5))
        truth.append(cover)
    return frames, np.array(truth)


def share(masks):
    """Of the frame, in the fullest mask."""
    return (np.asarray(masks) > 0).mean((1, 2)).max()


def pan(*stops):
    """Pairs of a frame's index and where the camera then looks."""
    return [aim(x) for x in np.interp(range(stops[-1][0]), *zip(*stops, strict=True))]


MOVES = {
    "pan": [aim(200 + 2.3 * i) for i in range(110)],
    "fast pan": [aim(200 + 9.4 * i) for i in range(110)],
    "creep": [aim(200 + 0.07 * i) for i in range(110)],
    "tilt": [aim(200, 100 + 1.6 * i) for i in range(110)],
    "zoom in": [aim(300, zoom=0.8 * 1.007**i) for i in range(110)],
    "zoom out": [aim(300, zoom=1.6 / 1.007**i) for i in range(110)],
    "roll": [aim(300, roll=0.3 * i) for i in range(110)],
    "by hand": [
        aim(300 + 9 * np.sin(i / 5), 200 + 6 * np.sin(i / 3), 1, 2 * np.sin(i / 4)) for i in range(110)
    ],
}


@pytest.mark.parametrize("look_ahead", [0, 20])
@pytest.mark.parametrize("move", MOVES)
def test_ground_is_no_object_but_what_crosses_it_is(move, look_ahead):
    aims = MOVES[move]
    middles = [np.linalg.inv(placing) @ (SHAPE[1] / 2, SHAPE[0] / 2, 1) for placing in aims]
    places = [None] * 70 + [(middle[0] + 30 - 1.3 * i, middle[1]) for i, middle in enumerate(middles[70:])]
    frames, truth = shoot(aims, places)
    masks = as_run(frames, look_ahead=look_ahead)
    assert share(masks[:70]) < 0.002 and iou(masks[70:], truth[70:]) > 0.8


@settings(max_examples=25)
@given(st.floats(-30, 30), st.floats(-20, 20), st.floats(0.97, 1.03), st.floats(-2, 2), st.floats(0.8, 1.2))
def test_a_pose_is_found_to_a_fraction_of_a_pixel(x, y, zoom, roll, gain):
    first, second = aim(300), aim(300 + x, 200 + y, zoom, roll)
    reference, picture = (frame[..., 1].copy() for frame in shoot([first, second])[0])
    found = register(reference, cv2.convertScaleAbs(picture, alpha=gain)).homography
    assert reach(np.linalg.inv(found) @ second @ np.linalg.inv(first), SHAPE) < 0.7


@settings(max_examples=25)
@given(st.integers(-300, 300), st.integers(-200, 200))
def test_a_slide_moves_what_is_known_and_invents_nothing(right, down):
    grid, rng = view.Grid((40, 48)), np.random.default_rng(0)
    model = modes.Model(grid.plane(np.int16, 4, 3), grid.plane(np.float32, 4), grid.plane(np.int16, 3))
    model.modes[:], model.weights[:] = rng.integers(1, 999, model.modes.shape), 1
    moved = cv2.warpAffine(
        model.modes[2, 1], shift(right, down)[:2], grid.padded[::-1], flags=cv2.INTER_NEAREST
    )
    ground.slide(model, [], right, down)
    known = model.weights[2] > 0
    assert (
        np.array_equal(model.modes[2, 1][known], moved[known])
        and known[grid.inside][moved[grid.inside] > 0].all()
    )


@pytest.mark.parametrize("start", [0, 15], ids=["from the first frame", "later"])
def test_a_large_object_is_not_taken_for_the_cameras_motion(start):
    places = [None] * start + [(270 + 2 * i, 200) for i in range(30)]
    frames, truth = shoot([aim(300)] * len(places), places, size=(110, 130))
    model = bgseg.create()
    for frame in frames:
        mask = model.apply(frame)
        assert model.camera_motion is None
    assert not start or iou(mask, truth[-1]) > 0.9


def test_an_object_that_the_camera_follows_stays_an_object():
    places = [None] * 20 + [(300 + 2 * i, 200) for i in range(120)]
    frames, truth = shoot(pan((20, 300), (140, 540)), places, size=(50, 80))
    assert iou(as_run(frames)[20:], truth[20:]) > 0.9


def with_caption(frames):
    for index, frame in enumerate(frames):
        cv2.putText(frame, f"CAM 2  12:48:{index // 25:02d}", (6, 18), 0, 0.55, (255, 255, 255), 2)
        cv2.rectangle(frame, (150, 122), (185, 138), (20, 20, 220), -1)
        cv2.putText(frame, "TV", (156, 135), 0, 0.45, (255, 255, 255), 1)
    return frames


def test_a_clock_and_a_logo_neither_pin_the_camera_nor_show_as_objects():
    faint = cv2.addWeighted(WORLD, 0.35, WORLD, 0, 80)
    places = [None] * 80 + [(420 + 0.5 * i, 200) for i in range(30)]
    frames, truth = shoot(pan((20, 300), (110, 480)), places, faint)
    masks = as_run(with_caption(frames))
    assert share(masks[35:80]) < 0.002 and iou(masks[80:], truth[80:]) > 0.8
    assert not list(bgseg.events(frames[:80]))


@pytest.mark.parametrize("width", [177, 183, 191])
def test_the_columns_that_only_fill_the_last_lanes_never_become_ground(width):
    frames = [frame[:, :width] for frame in shoot(pan((30, 300), (80, 420)))[0]]
    assert share(as_run(frames)) < 0.002


def test_the_smear_of_a_quick_turn_is_no_object():
    frames = shoot(pan((40, 300), (45, 360), (70, 360)))[0]
    frames[41:46] = [cv2.blur(frame, (9, 1)) for frame in frames[41:46]]
    assert share(as_run(frames)) < 0.002


def test_the_black_line_at_a_frames_edge_is_no_object():
    frames = shoot(pan((20, 300), (60, 240), (100, 240)))[0]
    for frame in frames:
        frame[:, :2] = 0
    assert share(as_run(frames)[23:]) < 0.002


def test_traffic_in_the_first_frame_is_not_taken_for_parallax():
    frames = shoot(pan((0, 300), (20, 340)), [(320, 170 + 3 * i) for i in range(20)], size=(75, 130))[0]
    model = bgseg.create()
    assert not any(model.apply(frame) is None or model.is_blind for frame in frames)


@settings(max_examples=15)
@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_any_size_and_any_path_give_masks(rows, columns, seed):
    steps = np.random.default_rng(seed).normal(0, (seed % 9, seed % 4, 0.01, 1), (30, 4)).cumsum(axis=0)
    frames = shoot([aim(500 + x, 200 + y, 1 + zoom, roll) for x, y, zoom, roll in steps])[0]
    masks = as_run([frame[:rows, :columns] for frame in frames], fps=5)
    assert masks.shape == (30, rows, columns) and set(np.unique(masks)) <= {0, 255}


def test_a_camera_that_stops_is_a_fixed_one_again():
    frames, truth = shoot(pan((10, 300), (50, 411.4), (200, 411.4)), [None] * 100 + [(420, 200)] * 100)
    model = bgseg.create()
    masks = segment(model, frames)
    assert share(masks[:100]) < 0.002 and iou(masks[-1], truth[-1]) > 0.9 and model.camera_motion is None


RETURNS = {
    "by a pan": pan((60, 200), (160, 700), (260, 200), (280, 200)),
    "by a jump": [aim(200)] * 60 + [aim(900)] * 200 + [aim(212.5, 195)] * 20,
}


@pytest.mark.parametrize("way", RETURNS)
def test_an_earlier_view_is_known_on_the_return(way):
    """The object came while the camera looked away, so only the memory of the view can show it."""
    frames, truth = shoot(RETURNS[way], [None] * 160 + [(190, 200)] * 120)
    masks = as_run(frames, look_ahead=0)
    assert share(masks[:220]) < 0.002 and iou(masks[-15:], truth[-15:]) > 0.85


def test_memory_is_bounded_however_far_the_camera_turns():
    model, frames = bgseg.create(), shoot([aim(100 + 13 * i) for i in range(100)])[0]
    segment(model, frames[:2])
    size = len(pickle.dumps(model.method))
    assert share(segment(model, frames[2:] + frames[::-1] + frames)) < 0.005
    assert len(pickle.dumps(model.method)) == size


def whip():
    frames = shoot(pan((30, 200), (60, 1200), (110, 1200)))[0]
    return frames[:31] + [cv2.blur(frame, (33, 1)) for frame in frames[31:60]] + frames[60:]


def wall():
    world = WORLD.copy()
    world[:, 330:900] = (180, 170, 160)
    return shoot(pan((10, 200), (170, 1100), (200, 1100)), world=world)[0]


def parallax():
    """Three depths, which each fill a third of the view."""
    layers = [
        shoot([aim(200 + speed * i, 100 * (speed // 2 + 1)) for i in range(90)])[0] for speed in (5, 1, 3)
    ]
    depth = (np.arange(SHAPE[0]) // 48)[:, None, None]
    return [np.choose(depth, frames) for frames in zip(*layers, strict=True)]


@pytest.mark.parametrize("look_ahead", [0, 20])
@pytest.mark.parametrize("film", [whip, wall, parallax])
def test_frames_that_cannot_be_aligned_get_empty_masks_and_a_word(film, look_ahead):
    frames = film()
    said = cli("run", write_video("in.mkv", frames), "--set", f"look_ahead={look_ahead}").stderr
    assert 0.5 < float(said.split("masks are empty for ")[1].split()[0]) < len(frames) / 25
    assert share(read_masks("in_mask.mkv")) < 0.03


def test_masks_come_back_after_a_whip_pan_and_on_a_blank_wall():
    frames, truth = shoot([aim(1200)] * 3, [(1200, 200)] * 3)
    assert iou(as_run(whip() + frames)[-1], truth[-1]) > 0.85
    world = WORLD.copy()
    world[:, 330:] = (180, 170, 160)
    frames, truth = shoot(pan((10, 200), (70, 500), (170, 500)), [None] * 167 + [(500, 200)] * 3, world)
    assert iou(as_run(frames)[-1], truth[-1]) > 0.85


def test_a_moving_model_is_saved_whole_and_is_not_changed_without_learning():
    frames = with_caption(shoot(pan((5, 200), (60, 420), (90, 300)))[0])
    model = bgseg.create()
    segment(model, frames[:50])
    model.save("m")
    assert share([model.apply(frames[56], learn=False)]) < 0.03
    loaded = bgseg.load("m")
    for frame in frames[50:]:
        model.apply(frame), loaded.apply(frame)
    assert all(np.array_equal(array, loaded.method.state[name]) for name, array in model.method.state.items())


@pytest.mark.parametrize("method", ["afabs-choquet", "mog2"])
def test_other_methods_say_once_that_the_camera_moves(method):
    said = cli("run", write_video("pan.mkv", shoot(MOVES["pan"])[0]), "-m", method).stderr
    assert said.count("the camera moves") == 1 and "adaptive" in said
    shaken = shoot([aim(300 + 4 * np.sin(i)) for i in range(80)], [(230 + 2 * i, 200) for i in range(80)])[0]
    assert "camera" not in cli("run", write_video("shake.mkv", shaken), "-m", method).stderr


def test_regions_are_said_to_stay_in_the_frame():
    write_video("pan.mkv", shoot(MOVES["pan"])[0])
    assert "regions keep their place" in cli("events", "pan.mkv", "--roi", "0,0,90,90").stderr
    assert "warning" not in cli("events", "pan.mkv").stderr


def test_a_track_keeps_its_identity_through_a_jerky_pan():
    aims = pan((30, 300), (35, 365), (60, 365), (64, 320), (80, 320), (130, 400))
    frames = shoot(aims, [None] * 10 + [(305 + 0.8 * i, 200) for i in range(120)], size=(12, 30))[0]
    boxes = list(bgseg.track(frames))
    assert {box.id for box in boxes} == {1} and len(boxes) > 105


@pytest.mark.parametrize("move", ["pan", "zoom in", "by hand"])
def test_a_move_over_what_stands_still_is_no_event(move):
    assert not list(bgseg.events(shoot(MOVES[move])[0]))
    parked = shoot(MOVES[move], [None] * 30 + [(300, 200)] * 80)[0]
    assert not list(bgseg.events(parked, look_ahead=0))


def test_the_cameras_motion_is_in_input_pixels():
    frames = [cv2.resize(frame, None, fx=2, fy=2) for frame in shoot(MOVES["pan"][:9])[0]]
    segment(model := bgseg.create(scale=0.5), frames)
    assert reach(shift(4.6, 0) @ model.camera_motion, SHAPE) < 0.5
