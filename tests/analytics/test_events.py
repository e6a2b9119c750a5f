"""Events, from drawn scenes."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from bgseg.core.frames import Frame
from bgseg.segmentation.subtractors.adaptive import Adaptive
from tests.helpers import (
    GROUND,
    cli,
    ffmpeg,
    names,
    noisy,
    read_masks,
    read_rows,
    texture,
    walks,
    write_folder,
    write_video,
    write_walks,
)

RED = (40, 40, 160)


def drawn(seconds, fps, draw, ground=GROUND):
    """`draw(image, time)` paints on floats."""
    rng, frames = np.random.default_rng(0), []
    for index in range(round(seconds * fps)):
        draw(image := ground.astype(np.float32), index / fps)
        frames.append(Frame(noisy(image, rng), index + 1, index / fps))
    return frames


def spans(events):
    return np.array([(event.start_time, event.end_time) for event in events])


@pytest.mark.parametrize(("fps", "scale"), [(2, 1), (10, 0.5), (50, 1)])
def test_events_have_the_times_of_the_motion(fps, scale):
    events = list(bgseg.events(walks(2, 8, fps=fps), scale=scale))
    assert spans(events) == pytest.approx(np.array([(2, 4), (8, 10)]), abs=0.11)
    assert events[0].peak_area == pytest.approx(560, rel=0.3)
    assert events[0][-4:] == pytest.approx((10, 50, 174, 40), abs=6)


def test_gap_length_size_and_regions():
    assert spans(bgseg.events(walks(2, 8), gap=4.5)) == pytest.approx(np.array([(2, 10)]))
    for rule in ({"min_length": 2.5}, {"min_area": 900}, {"max_area": "1%"}, {"roi": "0,0,200,45"}):
        assert not list(bgseg.events(walks(2), **rule))


def test_light_leaves_and_a_clock_are_no_event():
    def frames():
        y, x = np.indices((40, 60), np.float32)
        leaves = texture((40, 60), 3, contrast=45)
        for frame in walks(seconds=30):
            image = (frame.image * (0.7 if 8 < frame.time < 15 else 1)).astype(np.uint8)
            image[:40, 140:] = cv2.remap(
                leaves, x + 3 * np.float32(np.sin(4 * frame.time)), y, 1, None, cv2.BORDER_REFLECT
            )
            cv2.putText(image, f"09:59:{(45 + frame.time) % 60:04.1f}", (4, 112), 0, 0.7, (255, 255, 255), 2)
            yield frame._replace(image=image)

    assert not list(bgseg.events(frames()))


def test_walking_up_to_the_camera_is_an_event():
    def frames():
        for frame in walks(seconds=6):
            if frame.time >= 2:
                cv2.circle(frame.image, (100, 60), round(10 * frame.time - 12), (40, 40, 160), -1)
            yield frame

    assert spans(bgseg.events(frames())) == pytest.approx(np.array([(2, 5.9)]), abs=0.2)


def test_someone_who_steps_out_of_a_door_is_an_event_though_the_mask_flickers():
    def draw(image, time):
        if time >= 2:
            cv2.rectangle(image, (100, 30, 26, 40), (60, 60, 60), -1)
            reach = round(4 * min(time - 2, 4)) + 3 * (round(10 * time) % 2)
            cv2.rectangle(image, (100 - reach, 32, reach + 1, 38), RED, -1)

    assert spans(bgseg.events(drawn(9, 10, draw), empty_scene=GROUND)) == pytest.approx(np.array([(2, 8.9)]))


def test_clips_have_padding_sound_and_a_thumbnail():
    write_video("mute.mkv", [frame.image for frame in walks(3, 9)], fps=10)
    ffmpeg("-i", "mute.mkv", "-f", "lavfi", "-i", "sine=d=12", "-c:v", "copy", "-c:a", "pcm_s16le", "in.mkv")
    cli("events", "in.mkv", "-o", "e.csv", "--clips", "clips", "--padding", 1.5, "--overlay", "o.mp4")
    first, second = read_rows("e.csv")
    assert (first["start_frame"], first["end_frame"], second["start_time"]) == ("31", "51", "9")
    assert len(read_masks(first["clip"])) == 51 and len(read_masks(second["clip"])) == 45
    assert np.frombuffer(ffmpeg("-i", first["clip"], "-f", "s16le", "-"), np.int16).std() > 1000
    assert cv2.imread("clips/in_event0001.jpg").shape == GROUND.shape
    assert "--overwrite" in cli("events", "in.mkv", "--clips", "clips", status=1).stderr
    done = cli("events", "in.mkv", "--clips", "clips", "--end", 70, "--overwrite")
    assert "00:00:03.000" in done.stdout and names("clips") == ["in_event0001.jpg", "in_event0001.mp4"]


def test_a_folder_gives_clips_too():
    write_folder("f", [frame.image for frame in walks(3, seconds=8)])
    (event,) = json.loads(cli("events", "f", "--fps", 10, "--clips", "c", "--json").stdout)["events"]
    assert len(read_masks(event["clip"])) == 61


def test_no_events_is_an_empty_table():
    write_video("in.mkv", [frame.image for frame in walks(seconds=2)])
    assert len(cli("events", "in.mkv").stdout.splitlines()) == 1
    cli("events", "in.mkv", "-o", "e.json")
    assert json.loads(Path("e.json").read_text()) == []


def test_a_large_video_is_reduced_but_events_stay_in_its_pixels():
    write_video(
        "in.mkv",
        [cv2.resize(frame.image, (1600, 960)) for frame in walks(1, seconds=4)],
        "-preset",
        "ultrafast",
        fps=10,
    )
    for extra in ([], ["--overlay", "o.mkv"]):
        (event,) = json.loads(cli("events", "in.mkv", "--exclude", "0,0,1600,300", "--json", *extra).stdout)[
            "events"
        ]
        assert [event[key] for key in ("start_frame", "end_frame")] == [11, 31]
        assert [event[key] for key in "xywh"] == pytest.approx([80, 400, 1392, 320], abs=25)


def test_the_callers_source_hears_of_damage():
    data = write_video("in.mkv", [frame.image for frame in walks(1, seconds=4)], fps=10).read_bytes()
    Path("in.mkv").write_bytes(data[: len(data) // 2])
    for analyse in (bgseg.events, bgseg.track):
        assert list(analyse(source := bgseg.read("in.mkv"))) and "cut short" in source.damage[0]


def test_an_area_that_looks_like_a_share_is_refused():
    with pytest.raises(bgseg.ParameterError, match="as 30%"):
        bgseg.events([], max_area=0.3)


@pytest.mark.parametrize("fps", [1, 10])
def test_a_visit_is_one_event_from_arrival_to_departure(fps):
    def draw(image, time):
        for start, end in ((3, 19), (25, 45)):
            if start <= time <= end:
                cv2.rectangle(image, (round(5 + 30 * min(time - start, 3, end - time)), 50, 14, 40), RED, -1)

    assert spans(bgseg.events(drawn(49, fps, draw))) == pytest.approx(np.array([(3, 19), (25, 45)]), abs=0.11)


def test_at_one_frame_a_second_a_visitor_sets_off_by_more_than_a_length():
    def draw(image, time):
        if 3 <= time <= 19:
            cv2.rectangle(image, (round(5 + 43 * min(time - 3, 2, 19 - time)), 50, 14, 40), RED, -1)

    assert spans(bgseg.events(drawn(45, 1, draw), empty_scene=GROUND)).tolist() == [[3, 19]]


def test_a_parked_car_ends_its_event_and_starts_another_as_it_leaves():
    def draw(image, time):
        twitch = 3 * (int(time) in (7, 10, 16))
        if 2 <= time <= 27:
            x = round(5 + 40 * min(time - 2, 2) + 30 * max(time - 25, 0)) + twitch
            cv2.rectangle(image, (x, 50, 40, 20), RED, -1)

    frames = drawn(30, 10, draw)
    for linger, stop in ((8, 12), (0, 4.5)):
        events = bgseg.events(frames, linger=linger, empty_scene=GROUND)
        assert spans(events) == pytest.approx(np.array([(2, stop), (25.1, 27)]), abs=0.11)


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_a_small_object_that_leaps_more_than_its_length_is_an_event(fps):
    def draw(image, time):
        if 0 <= (step := round((time - 1) * fps)) < 12:
            cv2.rectangle(image, (5 + 15 * step, 60, 8, 8), RED, -1)

    events = bgseg.events(drawn(4, fps, draw), min_area=40, min_length=0.1)
    assert [event[:2] for event in events] == [(fps + 1, fps + 12)]


def test_streaks_of_rain_are_no_event():
    rng = np.random.default_rng(1)

    def draw(image, _):
        for x, y, length in rng.integers((0, 0, 8), (200, 100, 30), (6, 3)).tolist():
            cv2.line(image, (x, y), (x + 3, y + length), (250, 250, 250), 2)

    assert not list(bgseg.events(drawn(6, 25, draw)))


def flare(image, time):
    y, x = np.indices(image.shape[:2])
    glow = np.exp(-(((x + 150 - 90 * time) / 35) ** 2) - ((y - 60) / 25) ** 2)[..., None]
    image += glow * (image + 110)


def bands(image, time):
    image *= 1 + 0.35 * np.sin((np.arange(len(image))[:, None, None] - 40 * time) / 10) * (time > 1)


@pytest.mark.parametrize("light", [flare, bands])
def test_light_that_passes_over_a_parked_car_is_no_event_but_a_walker_in_it_is(light):
    ground = cv2.rectangle(GROUND // 2, (80, 50, 50, 20), (20, 20, 80), -1)
    assert not list(bgseg.events(drawn(6, 15, light, ground)))

    def draw(image, time):
        if 2 <= time <= 4:
            cv2.rectangle(image, (round(170 - 70 * (time - 2)), 72, 14, 40), (20, 20, 150), -1)
        light(image, time)

    ((start, end),) = spans(bgseg.events(drawn(6, 15, draw, ground)))
    assert start < 2.5 and end > 3.5


def test_a_small_soft_body_is_not_taken_for_light():
    y, x = np.indices(GROUND.shape[:2])

    def draw(image, time):
        image += 110 * np.exp(-((x + 30 - 40 * time) ** 2 + (y - 60) ** 2) / 20)[..., None]

    assert len(list(bgseg.events(drawn(7, 10, draw, GROUND // 2)))) == 1


def test_the_commands_say_what_they_found_and_why_nothing():
    write_walks("in.mkv", 1, 6, seconds=9)
    assert ", 2 events" in cli("events", "in.mkv").stderr and ", 2 tracks" in cli("track", "in.mkv").stderr
    assert "1 ok, 2 events, 2 tracks" in cli("batch", "in.mkv", "-o", "out", "--events", "--tracks").stderr
    assert [(row["events"], row["tracks"], row["crossings"]) for row in read_rows("out/summary.csv")] == [
        ("2", "2", "")
    ]
    for command in ("events", "track"):
        told = cli(command, "in.mkv", "--min-area", 900, "--overwrite").stderr
        assert "all were under --min-area 900; the largest had 5" in told
    cli("batch", "in.mkv", "-o", "none", "--events", "--min-area", 900)
    assert "--min-area" in read_rows("none/summary.csv")[0]["message"]
    assert "min-area" not in cli("events", "in.mkv", "--end", 9).stderr


def test_a_visitor_who_is_cut_by_the_border_stays_though_the_track_is_lost():
    def draw(image, time):
        if time >= 2:
            x, y = round(5 + 40 * min(time - 2, 2)), round(56 + 2 * min(time - 2, 2))
            cv2.rectangle(image, (x, y, 24, 80), RED, -1)
            if 4 < time < 4.25:  # a moment of dazzle
                image[:, 60:140] = GROUND[:, 60:140]

    assert spans(bgseg.events(drawn(9, 10, draw), empty_scene=GROUND)) == pytest.approx(np.array([(2, 8.9)]))


@pytest.mark.parametrize("start", range(30, 35))
def test_quiet_frames_are_passed_over_without_moving_the_start(start, monkeypatch):
    ground, examined, step = cv2.resize(GROUND, (1280, 720)), [], Adaptive.step
    monkeypatch.setattr(Adaptive, "step", lambda *given: examined.append(given[2]) or step(*given))

    def frames():
        for number in range(1, 61):
            place = 100 + 12 * (number - start), 300, 60, 160
            yield cv2.rectangle(ground.copy(), place, RED, -1) if number >= start else ground

    assert [event[:2] for event in bgseg.events(frames())] == [(start, 60)]
    assert len(examined) <= (61 - start) + start / 4
