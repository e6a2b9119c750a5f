"""The tracker, on masks that are known."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.core.frames import Frame
from bgseg.detection.blobs import blobs_of
from bgseg.detection.boxes import Blob
from bgseg.tracking import appearance
from bgseg.tracking.reorder_buffer import ReorderBuffer
from bgseg.tracking.tracker import Detections, MultiObjectTracker
from tests.helpers import GROUND, PARK, cli, read_masks, texture, walks

RED, BLUE = (40, 40, 200), (200, 60, 30)


def follow(boxes_at, count, hidden=np.s_[:0], lag=60, colours=(RED, BLUE)):
    """Each frame's boxes."""
    tracker, backlog, rolls = MultiObjectTracker(lag=lag), ReorderBuffer(), []
    for index in range(count):
        image = GROUND.copy()
        for colour, box in zip(colours, boxes_at(index), strict=False):
            if box:
                cv2.rectangle(image, tuple(map(round, box)), colour, -1)
        image[hidden] = GROUND[hidden]
        frame, mask = Frame(image, index + 1, index / 25), (image != GROUND).any(2) * np.uint8(255)
        rolls += backlog.add(frame, tracker.update(Detections.of(frame, mask, lambda: GROUND)))
        assert len(rolls) >= index - 25 * lag - 1
    return [roll.boxes for roll in rolls + backlog.release(np.inf)]


def ids(found):
    return {box.id for boxes in found for box in boxes}


def test_an_identity_survives_a_pillar_and_the_gap_is_filled():
    found = follow(lambda i: [(2 * i, 40, 12, 30)], 80, np.s_[:, 70:100])
    assert ids(found) == {1} and found[40][0].confidence == 0.25
    assert [box.x for (box,) in found] == pytest.approx(range(0, 160, 2), abs=6)
    assert found[-1][0][3:] == pytest.approx((158, 40, 12, 30, 1, 164, 55, 360), abs=1)


def test_a_track_starts_where_its_object_appears():
    def boxes_at(index):
        return [(20 + 2 * max(index - 100, 0), 40, 12, 30)] * (index >= 10)

    assert [len(boxes) for boxes in follow(boxes_at, 130)] == [0] * 10 + [1] * 120
    assert sum(map(len, follow(boxes_at, 130, lag=1))) == pytest.approx(130 - 102 + 25, abs=2)


def test_no_box_stays_where_an_object_has_gone():
    found = follow(lambda i: [(20 + 2 * i, 40, 12, 30)] * (i < 30), 100)
    assert [len(boxes) for boxes in found] == [1] * 30 + [0] * 70


def test_a_track_that_leaves_is_not_handed_to_what_comes_in():
    found = follow(lambda i: [(120 + 4 * i, 40, 30, 20), (200 - 4 * (i - 18), 42, 30, 20)], 50)
    assert {box.id for boxes in found[:18] for box in boxes} == {1} and ids(found[21:]) == {2}


def test_objects_that_meet_and_turn_back_are_told_apart_by_their_looks():
    found = follow(lambda i: [(90 - abs(60 - 2 * i), 40, 14, 36), (98 + abs(60 - 2 * i), 44, 14, 36)], 60)
    assert ids(found) == {1, 2} and [box.x < 90 for box in found[0]] == [box.x < 90 for box in found[-1]]


def test_a_box_follows_an_object_that_recedes():
    def boxes_at(index):
        near = 1 / (1 + index / 15)
        return [(130 - 120 * near, 10 + 60 * near, 70 * near, 45 * near)]

    found = follow(boxes_at, 40)
    assert np.array([box[3:7] for (box,) in found]) == pytest.approx(
        np.vstack([*map(boxes_at, range(40))]), abs=3
    )


def test_pieces_that_turn_out_to_be_one_large_object_give_way_to_it():
    found = follow(lambda i: [(20 + 3 * i, 40, 8 if i < 2 else 70, 30), (32 + 3 * i, 40, 8, 30)], 30)
    assert [box[3:7] for box in found[-1]] == [pytest.approx((107, 40, 70, 30), abs=1)]


def test_fragments_are_one_object():
    found = follow(lambda i: [(2 * i, 40, 14, 40)], 80, np.s_[55:62, 60:])
    assert ids(found) == {1} and found[-1][0].h == pytest.approx(40, abs=2)


def test_objects_that_merge_keep_their_boxes_and_identities():
    found = follow(lambda i: [(10 + 2 * i, 40, 14, 36), (170 - 2 * i, 48, 14, 36)], 75)
    assert ids(found) == {1, 2}
    for index, boxes in list(enumerate(found))[10:]:
        assert [box.x for box in sorted(boxes, key=lambda box: box.id)] == pytest.approx(
            [10 + 2 * index, 170 - 2 * index], abs=4
        )


def test_objects_that_part_get_a_box_each():
    found = follow(lambda i: [(50, 10 + 2 * i, 30, 20), (50, 5 + i // 2, 30, 20)], 40)
    assert [box.h for box in found[-1]] == pytest.approx([20, 20], abs=1)


def test_flicker_in_one_place_is_no_track():
    assert not ids(follow(lambda i: [(50 - i % 3, 50, 10 + i * 7 % 9, 12)], 100))


RECTANGLES = st.tuples(st.integers(-20, 190), st.integers(-20, 110), st.integers(1, 220), st.integers(1, 130))


@given(st.lists(st.tuples(RECTANGLES, st.integers(-9, 9), st.integers(-9, 9)), max_size=4), st.integers(0, 1))
def test_any_motion_gives_boxes_in_the_frame_and_an_id_once(movers, lag):
    def boxes_at(index):
        return [(x + right * index, y + down * index, w, h) for (x, y, w, h), right, down in movers]

    found = follow(boxes_at, 30, lag=lag, colours=(RED, BLUE, RED, (0, 0, 0)))
    assert len(found) == 30
    for number, boxes in enumerate(found, 1):
        assert len({box.id for box in boxes}) == len(boxes)
        for box in boxes:
            assert box.frame == number and box.w > 0 and box.h > 0 and box.area > 0
            assert 0 <= box.x <= box.cx <= box.x + box.w + 0.02 <= 200.04
            assert 0 <= box.y <= box.cy <= box.y + box.h + 0.02 <= 120.04


@given(st.integers(0, 1000))
def test_blobs_have_the_area_and_the_centre_of_mass_of_their_pixels(seed):
    mask = (texture((15, 60), seed)[..., 0] > 130) * np.uint8(255)  # too low to be parted
    _, _, stats, centres = cv2.connectedComponentsWithStats(mask)
    expected = sorted(
        (row[4], *(xy + 0.5)) for row, xy in zip(stats[1:], centres[1:], strict=True) if row[4] > 3
    )
    assert np.allclose(sorted(blob[4:] for blob in blobs_of(mask)), expected)


def test_a_look_is_the_picture_on_a_grid_and_is_found_again():
    image, mask = texture((80, 90), contrast=60, grain=3), np.zeros((80, 90), np.uint8)
    mask[20:56, 30:45] = 255
    box, sight = Blob(30, 20, 54, 56, 0), appearance.MaskedImage.of(image, mask)
    look, grid = appearance.AppearanceModel(sight, box), np.s_[21:56:3, 31:54:2]
    assert np.array_equal(
        look._cells, np.dstack([image, np.ones_like(mask)])[grid] * (mask[grid] > 0)[..., None]
    )
    assert look.compare(sight, box) == pytest.approx((1, 1))
    assert look.compare(appearance.MaskedImage.of(255 - image, mask), box)[1] < 0.5
    assert look.compare(sight, box._replace(top=38, bottom=74))[0] == pytest.approx(0.5)
    moved = appearance.MaskedImage.of(*(np.roll(plane, (-2, 4), (0, 1)) for plane in (image, mask)))
    assert look.locate(moved, box, 8) == (4, -2)


def test_the_boxes_of_a_stream_lag_by_the_stated_time():
    taken = []

    def stream():
        for frame in walks(1, seconds=9):
            if frame.number > 5:
                frame.image[5:25, 5:25] = BLUE  # this never travels, so it is never sure
            taken.append(frame.time)
            yield frame

    assert max(taken[-1] - box.time for box in bgseg.track(stream())) == pytest.approx(3.1, abs=0.11)
    assert max(taken[-1] - box.time for box in bgseg.track(stream(), lag=0)) <= 0.11


def test_every_format_holds_the_boxes_of_the_api():
    cli("track", PARK, "-o", "t.txt", "-o", "t.csv", "-o", "t.json", "--overlay", "o.mp4")
    boxes = list(bgseg.track(PARK))
    assert len({box.id for box in boxes}) == 3 and len(read_masks("o.mp4")) == 250
    expected_rows = [(box.frame, box.id, box.x + 1, box.y + 1, *box[5:8], -1, -1, -1) for box in boxes]
    assert np.allclose(np.loadtxt("t.txt", delimiter=","), expected_rows)
    assert np.allclose(np.loadtxt("t.csv", delimiter=",", skiprows=1), boxes)
    assert json.loads(Path("t.json").read_text()) == [box._asdict() for box in boxes]
    assert not list(bgseg.track(PARK, min_area="4%"))
