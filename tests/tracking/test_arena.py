import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.animal_scenes import DARK, LIGHT, SCENES, Scene
from benchmarks.animals import centres_of, distance, follow, follow_scene, idf1, scored
from bgseg.core.errors import BgsegError, ParameterError
from bgseg.core.frames import Frame
from bgseg.core.subsampling import subsample_exponentially
from bgseg.detection.boxes import Box
from bgseg.kernels import components
from bgseg.segmentation.config import EmptySceneImage, SegmentationConfig
from bgseg.segmentation.regions import parse_regions
from bgseg.tracking.arena import ArenaTracker
from bgseg.tracking.arena.background import MedianBackgroundModel, median_of
from bgseg.tracking.arena.bodies import IS_BODY, bodies_of
from bgseg.tracking.arena.changes import UNIT_GAINS

SHORT = Scene(size=(200, 150), frames=100)
CONFIDENCE, AREA = Box._fields.index("confidence"), Box._fields.index("area")
pictures = st.tuples(st.integers(1, 12), st.integers(1, 40), st.just(3))


def discs(places, radii, fps=25):
    """`places` is (frame, animal, 2)."""
    for index, centres in enumerate(places):
        image = np.full((100, 160, 3), LIGHT, np.uint8)
        for centre, radius in zip(centres, radii, strict=True):
            cv2.circle(image, np.round(centre).astype(int).tolist(), radius, DARK, cv2.FILLED)
        yield Frame(image, index + 1, index / fps)


def followed(frames, count, **shaping):
    frames = list(frames)
    return follow(frames, subsample_exponentially(frames), count, SegmentationConfig(**shaping))


@pytest.mark.parametrize(
    "name",
    [
        "Light on dark, with a shadow",
        "Grey on a dark and a light half",
        "A dark hood on a light coat",
        "Rough bedding",
        "Faint, in heavy noise",
        "Rests for 90%, among litter and a clock",
        "Rests for 90% in a corner of its own colour",
        "A large one that rests for 90%, and a small one",
        "5 pixels long, beside a clock",
        "Drifting and flickering light",
        "A reflection and a shadow",
        "Lengths 50 and 10",
        "Eight of lengths 25 to 35 that cross",
    ],
)
def test_animals_keep_their_ids_and_their_distance(name):
    score, measured, true = scored(replace(SCENES[name], frames=200, seed=2))
    assert score > 0.95
    assert measured == pytest.approx(true, rel=0.1)


def test_the_first_frame_takes_the_blob_that_looks_like_the_animal():
    """A light thing of just the animal's size is there at first, while the animal rears and seems smaller."""
    places = np.linspace((30, 30), (130, 30), 100)[:, None]
    frames = [*discs(places[:10], [6]), *list(discs(places, [7]))[10:]]
    for frame in frames:
        frame.image[70:] = DARK
        if frame.number <= 10:
            cv2.circle(frame.image, (40, 85), 7, (255, 255, 255), cv2.FILLED)
    assert np.abs(centres_of(followed(frames, 1)[0]) - places).max() < 2


def test_a_wall_that_has_shifted_is_not_surveyed_in_place_of_an_animal_that_rests():
    places = np.linspace((80, 50), (110, 50), 20)[np.arange(-180, 20).clip(0), None]
    frames = list(discs(places, [6]))
    for frame in frames[:180]:
        cv2.ellipse(frame.image, (80, 50), (62, 44), 0, 130, 230, (100, 100, 100), 3)
    assert np.abs(centres_of(followed(frames, 1)[0]) - places).max() < 2


def test_a_stream_that_starts_with_a_huddle_finds_its_animals():
    scene = replace(SCENES["The same as a stream"], frames=200, seed=2)
    assert idf1(centres_of(follow_scene(scene)[0])[100:], scene.poses[100:, :, :2], 5) > 0.95


def test_the_centre_and_the_area_are_the_bodys_from_the_first_frame():
    boxes, notices = follow_scene(SHORT)
    assert np.abs(centres_of(boxes) - SHORT.poses[..., :2]).max() < 1.5
    assert boxes[..., AREA] == pytest.approx(np.pi * 30**2 / 4 / SHORT.slenderness, rel=0.2)
    assert not notices


def test_an_animal_that_rests_for_an_hour_stays_and_gathers_no_distance():
    scene = replace(SHORT, rest=(0, 0.9), frames=200, noise=4)
    frames = [frame._replace(time=20.0 * frame.number) for frame in scene]
    boxes, _ = followed(frames, 1)
    assert (boxes[..., CONFIDENCE] == 1).all() and distance(centres_of(boxes)[:180]) == 0
    assert idf1(centres_of(boxes), scene.poses[..., :2], 2) == 1


@pytest.mark.parametrize("extras", ["", "empty"])
def test_an_animal_that_never_moves_is_found_and_without_the_empty_scene_called_a_guess(extras):
    scene = replace(SHORT, rest=(0, 1), extras=extras)
    boxes, notices = follow_scene(scene)
    assert idf1(centres_of(boxes), scene.poses[..., :2], 2) == 1 and distance(centres_of(boxes)) == 0
    assert ["empty_scene" in notice.replace("-", "_") for notice in notices] == ([] if extras else [True])


def test_a_still_thing_that_an_animal_rests_beside_is_not_taken_for_it():
    places = [[(min(30 + 4 * index, 88), 50), (110, 50)] for index in range(100)]
    boxes, notices = followed(discs(places, (6, 14)), 1)
    assert np.abs(centres_of(boxes) - np.array(places)[:, :1]).max() < 2 and not notices


def test_the_background_holds_no_animal():
    scene, arena = replace(SHORT, rest=(0, 0.9)), ArenaTracker(1, SegmentationConfig(), print)
    arena.prime(subsample_exponentially(scene))
    assert np.abs(arena.background().astype(int) - scene.floor).max() < 20


def test_a_shade_that_deepens_goes_into_the_background():
    scene = replace(SHORT, extras="shade empty", fps=2, speed=0.3, frames=200)
    arena = ArenaTracker(1, SegmentationConfig(empty_scene=EmptySceneImage(scene.floor)), print)
    arena.prime(subsample_exponentially(scene))
    for frame in scene:
        arena.update(frame)
    assert np.median(arena.background()[:, :60]) == pytest.approx(np.median(frame.image[:, :60]), abs=20)


def test_animals_that_touch_are_parted():
    places = [[(min(20 + 2 * index, 71), 50), (max(140 - 2 * index, 89), 50)] for index in range(40)]
    boxes, _ = followed(discs(places, (10, 10)), 2)
    assert idf1(centres_of(boxes), np.array(places), 2.5) == 1
    assert boxes[0, :, CONFIDENCE].tolist() == [1, 1] and boxes[-1, :, CONFIDENCE].tolist() == [0.5, 0.5]


def test_sizes_tell_who_is_who_after_two_animals_meet_and_turn_back():
    gaps = 2 * np.abs(np.arange(-30, 30))
    places = np.array([[(80 - gap, 50), (80 + gap, 50)] for gap in gaps])
    centres = centres_of(followed(discs(places, (9, 11)), 2)[0])
    assert np.abs(centres[-1] - centres[0]).max() < 4


def test_an_animal_out_of_sight_keeps_its_place_with_no_confidence():
    boxes, _ = follow_scene(replace(SHORT, hidden=(0.5, 0.6)))
    assert np.flatnonzero(boxes[:, 0, CONFIDENCE] == 0).tolist() == list(range(50, 60))
    assert distance(centres_of(boxes)[49:60]) < 0.02


@pytest.mark.parametrize("shaping", [{"roi": "0,0,160,50"}, {"exclude": "0,50,160,50"}])
@pytest.mark.parametrize("scale", ["auto", 0.5, 0.7])
def test_only_the_region_is_watched_and_rows_are_in_input_pixels(shaping, scale):
    places = np.array([[(20 + 2 * index, 25), (140 - 2 * index, 75)] for index in range(60)])
    regions = {key: parse_regions(value) for key, value in shaping.items()}
    boxes, _ = followed(discs(places, (8, 12)), 1, scale=scale, **regions)
    assert np.abs(centres_of(boxes) - 0.5 - places[:, :1])[2:].max() < 1
    assert boxes[..., AREA] == pytest.approx(np.pi * 8**2, rel=0.15)


@pytest.mark.parametrize("extras", ["", "empty stream"])
def test_too_few_animals_are_reported_once(extras):
    boxes, notices = follow_scene(replace(SHORT, extras=extras, fps=2, speed=0.3), 2)
    assert len(notices) == 1 and "only 1 of the 2" in notices[0]
    assert sorted(boxes[..., CONFIDENCE].mean(axis=0)) == [0, 1]


def test_an_empty_arena_is_reported_once():
    boxes, notices = follow_scene(replace(SHORT, hidden=(0, 1)))
    assert len(notices) == 1 and "only 0 of the 1" in notices[0] and not boxes[..., CONFIDENCE].any()


def test_what_cannot_work_is_refused():
    with pytest.raises(ParameterError, match="from 1 to"):
        ArenaTracker(0, SegmentationConfig(), print)
    with pytest.raises(ParameterError, match="cannot be read twice"):
        ArenaTracker(1, SegmentationConfig(), print).prime(())
    with pytest.raises(ParameterError, match="is 8x6 but the frames are 200x150"):
        followed(SHORT, 1, empty_scene=EmptySceneImage(np.zeros((6, 8, 3), np.uint8)))
    with pytest.raises(BgsegError, match="frame 7 has another size"):
        follow(
            [Frame(np.zeros((6, 8, 3), np.uint8), 7, 0)],
            subsample_exponentially(SHORT),
            1,
            SegmentationConfig(),
        )


def test_memory_stays_flat():
    frames, arena = list(replace(SHORT, lengths=(30, 30))), ArenaTracker(2, SegmentationConfig(), print)
    arena.prime(subsample_exponentially(frames))

    def lap(number):
        for frame in frames[:: (-1) ** number]:
            arena.update(frame._replace(time=4 * number + abs(frame.time - 4 * (number % 2))))

    lap(0)
    tracemalloc.start()
    sizes = []
    for number in range(1, 5):
        lap(number)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 50_000


@given(st.data(), pictures, st.integers(1, 8), st.integers(1, 5), st.booleans())
def test_any_pictures_give_one_box_inside_the_frame_for_each_id(data, shape, length, count, is_stream):
    images = [data.draw(arrays(np.uint8, shape)) for _ in range(length)]
    frames = [Frame(image, index + 1, index / 2) for index, image in enumerate(images)]
    shaping = SegmentationConfig(empty_scene=EmptySceneImage(images[-1]) if is_stream else None)
    boxes, _ = follow(frames, () if is_stream else frames, count, shaping)
    assert np.isfinite(boxes).all() and (boxes[..., 2] == np.arange(1, count + 1)).all()
    assert (boxes[..., 3:] >= 0).all() and (centres_of(boxes) <= shape[1::-1]).all()
    assert (boxes[..., 3:5] + boxes[..., 5:7] <= np.add(shape[1::-1], 0.02)).all()


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 4), st.integers(1, 30), st.just(3))))
def test_the_median_is_the_middle_of_the_sorted_levels(images):
    assert np.array_equal(median_of(list(images)), np.sort(images, axis=0)[len(images) // 2])


@given(pictures, st.integers(0, 1000), st.sampled_from([0.5, 1, 1.25]))
def test_differences_are_the_pixels_beyond_their_tolerance(shape, seed, gain):
    rng = np.random.default_rng(seed)
    picture, tolerances = rng.integers(256, size=shape), rng.integers(5, 40, (*shape[:2], 2))
    changes = rng.integers(-50, 50, shape) * (rng.random(shape) < 0.05)
    image = ((picture + changes) / gain).clip(0, 255).astype(np.uint8)
    floor = MedianBackgroundModel(picture.astype(np.uint8), None)
    floor.tolerate(tolerances)
    gaps = image * float(gain) - picture
    expected = ((gaps < -tolerances[..., :1]) | (gaps > tolerances[..., 1:])).any(axis=2)
    assert np.array_equal(floor.differences(image, np.full(3, gain, np.float32)) > 0, expected)


@given(st.floats(0.5, 1.2))
def test_the_gain_undoes_a_change_of_light(light):
    image = (SHORT.floor * light).round().clip(0, 255).astype(np.uint8)
    assert MedianBackgroundModel(SHORT.floor, None).gains(image) == pytest.approx(1 / light, rel=0.03)


@given(st.integers(8, 20), st.integers(5, 8), st.integers(0, 179), st.integers(0, 359))
def test_a_body_has_the_moments_of_its_blob_without_the_tail(length, width, angle, heading):
    body = cv2.ellipse(np.zeros((100, 100), np.uint8), (50, 50), (length, width), angle, 0, 360, 255, -1)
    tip = 50 + 45 * np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading))])
    mask = cv2.line(body.copy(), (50, 50), tip.astype(int).tolist(), 255)
    image = cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)
    bodies = bodies_of(components.find(mask), np.array([0]), image, np.zeros_like(image), UNIT_GAINS, 255.0)
    record, kept = bodies.records[0], bodies.pixels[bodies.pixels[:, IS_BODY] > 0, :IS_BODY] + 0.5
    assert (record["x"], record["y"]) == pytest.approx(kept.mean(axis=0))
    least, most = np.linalg.eigvalsh(np.cov(kept.T, bias=True)) + 1 / 12
    assert record["elongation"] == pytest.approx(np.sqrt(most / least))
    assert (record["x"], record["y"]) == pytest.approx((50.5, 50.5), abs=0.6)
    assert record["area"] == pytest.approx(np.count_nonzero(body), rel=0.1)
