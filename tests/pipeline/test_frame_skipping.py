"""Passing over frames changes no event."""

import json
from unittest import mock

import cv2
import numpy as np
import pytest

import bgseg
from bgseg.core.frames import Frame
from bgseg.segmentation.subtractors.adaptive import Adaptive
from tests.helpers import cli, noisy, texture, write_video

FPS = 25
GROUND = texture((360, 640), contrast=20)
RULES = {"min_area": 150}  # which halves these frames


def visits(count, *spans, speed=1.5):
    """Someone walks to the right in each span of frames, and is gone at once."""
    rng = np.random.default_rng(0)
    grounds = [noisy(GROUND, rng) for _ in range(7)]
    for number in range(1, count + 1):
        image = grounds[rng.integers(7)].copy()
        for first, last in spans:
            if first <= number <= last:
                cv2.rectangle(image, (20 + round(speed * (number - first)), 150, 30, 80), (40, 40, 160), -1)
        yield Frame(image, number, (number - 1) / FPS)


def frames_of(events):
    return [event[:2] for event in events]


@pytest.mark.parametrize("shift", range(5))
def test_starts_and_ends_are_exact_wherever_they_fall_in_a_rest(shift):
    spans = [(31 + shift, 200 + 2 * shift), (291 + 3 * shift, 460 + shift)]
    first, second = bgseg.events(visits(460 + shift, *spans), **RULES)
    assert frames_of([first, second]) == spans
    assert first[-4:] == pytest.approx((20, 150, 30 + 1.5 * (169 + shift), 80), abs=4)


def test_a_glimpse_is_not_lost_between_two_looks():
    for first in range(31, 36):
        events = bgseg.events(visits(60, (first, first + 6), speed=20), **RULES)
        assert frames_of(events) == [(first, first + 6)]


def test_an_event_ends_when_its_object_has_lingered():
    def frames():
        for frame in visits(330, (31, 100)):
            if frame.number > 100:
                cv2.rectangle(frame.image, (124, 150, 30, 80), (40, 40, 160), -1)
            yield frame

    (event,) = bgseg.events(frames(), linger=6, empty_scene=GROUND, **RULES)
    assert event.end_time == pytest.approx(10, abs=0.09)


def test_few_frames_are_examined_in_a_noisy_scene_and_in_a_long_event():
    for spans, most in (([], 0.25), ([(31, 400)], 0.5)):
        with mock.patch.object(Adaptive, "step", autospec=True, side_effect=Adaptive.step) as step:
            assert frames_of(bgseg.events(visits(400, *spans), **RULES)) == spans
        assert 0.15 * 400 < step.call_count < most * 400


@pytest.mark.parametrize("shift", range(5))
def test_peak_area_and_bounding_box_do_not_depend_on_the_skipped_frames(shift):
    def draw_frames():
        """While someone walks, a vehicle approaches below them, grows quickly, and is gone after 0.5 s."""
        for frame in visits(260, (31, 260), speed=1):
            if 0 <= (step := frame.number - 200 - shift) < 13:
                cv2.rectangle(
                    frame.image, (30 + 35 * step, 260, 50 + 8 * step, 35 + 5 * step), (200, 60, 30), -1
                )
            yield frame

    (skipping,) = bgseg.events(draw_frames(), **RULES)
    (complete,) = bgseg.events(draw_frames(), min_length=0, **RULES)
    assert complete.peak_area == pytest.approx(30 * 80 + 146 * 95, rel=0.1)
    assert skipping[5:] == pytest.approx(complete[5:], rel=0.1)


def test_an_overlay_keeps_up_with_the_object_and_changes_no_event():
    write_video("in.mkv", [frame.image for frame in visits(200, (23, 200), speed=3)], "-preset", "ultrafast")
    plain, drawn = (
        json.loads(cli("events", "in.mkv", "--min-area", 150, "--json", *extra).stdout)["events"]
        for extra in ([], ["--overlay", "o.mkv"])
    )
    assert plain == drawn and len(plain) == 1
    for seen, shown in zip(bgseg.read("in.mkv", 170), bgseg.read("o.mkv", 170), strict=True):
        x, _, width, _ = cv2.boundingRect((seen.image != shown.image).any(2).view(np.uint8))
        assert (x, width) == pytest.approx((20 + 3 * (seen.number - 23), 30), abs=5)
