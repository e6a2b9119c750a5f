"""Lines, zones, distances and units."""

import itertools
import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bgseg
from bgseg.analytics.config import AnalyticsConfig
from bgseg.analytics.trajectories import TrackAnalytics
from bgseg.detection.boxes import Box
from bgseg.tracking.reorder_buffer import FrameTracks
from tests.helpers import GROUND, NASTY, cli, read_masks, read_rows, walks, write_video, write_walks

UPRIGHT = "a=100,0 100,120"


def survey(points, **rules):
    """The crossings and the summary of one object of 10x30 pixels, at ten frames a second."""
    surveyor, moments = TrackAnalytics(AnalyticsConfig(**rules), (120, 200)), []
    for index, (x, y) in enumerate(points):
        roll = FrameTracks(index + 1, index / 10, [], ())
        roll.boxes.append(Box.around(roll, 1, (x - 5, y - 15, 10, 30), 1))
        moments.append(surveyor.update(roll))
    moments.append(surveyor.conclude(roll.number, roll.time))
    return [crossing for moment in moments for crossing in moment.crossings], moments[-1].summaries[0]


def way(*corners, steps=10):
    return np.vstack([np.linspace(a, b, steps) for a, b in itertools.pairwise(corners)]).tolist()


def directions(points, line=UPRIGHT):
    return [crossing.direction for crossing in survey(points, line=line)[0]]


def test_a_crossing_has_its_frame_and_its_direction_however_the_line_is_drawn():
    there_and_back = way((55, 60), (145, 60), (55, 60))
    for line in (UPRIGHT, "a=100,120 100,0", "a=50%,0 50%,100%", {"a": [(90, 0), (110, 120)]}):
        assert survey(there_and_back, line=line)[0] == [("a", 1, 6, 0.5, "right"), ("a", 1, 16, 1.5, "left")]
    for line in ("a=0,60 200,50", "a=200,50 0,60"):
        assert directions(way((50, 20), (50, 100), (50, 20)), line) == ["down", "up"]


def test_someone_who_dithers_counts_once():
    dither = [(100 + 14 * math.sin(index / 2), 60) for index in range(100)]
    assert directions(way((40, 60), (100, 60)) + dither + way((100, 60), (160, 60))) == ["right"]
    assert directions(way((40, 60), (100, 60)) + dither + way((100, 60), (40, 60))) == []


def test_a_short_way_across_counts_if_the_object_stays_or_vanishes_there():
    assert directions(way((40, 60), (102, 60))) == ["right"]
    assert directions(way((40, 60), (110, 60), (110, 60), (40, 60), steps=30)) == ["right", "left"]


def test_a_line_has_ends():
    round_the_end = way((50, 20), (150, 20), (150, 100), (50, 100), (50, 20), (150, 20))
    assert directions(round_the_end, "a=100,0 100,50") == ["right", "right"]


@given(st.lists(st.tuples(st.integers(0, 199), st.integers(1, 119)), min_size=1, max_size=40))
def test_crossings_take_turns_and_zones_share_out_the_time(points):
    crossings, row = survey(points, line=UPRIGHT, zone=["l=0,0,100,120", "r=100,0,100,120"])
    signs = [1 if crossing.direction == "right" else -1 for crossing in crossings]
    assert sum(signs) == (points[-1][0] >= 100) - (points[0][0] >= 100)
    assert all(a != b for a, b in itertools.pairwise(signs))
    assert row["l_seconds"] + row["r_seconds"] == pytest.approx(
        row["last_time"] - row["first_time"], abs=0.002
    )
    assert row["distance"] <= sum(map(math.dist, points, points[1:], strict=False)) * 1.00001


def test_a_zone_counts_entries_but_not_a_tremor_on_its_border():
    tremor = [(80 + (-1) ** index, 60) for index in range(20)]
    points = way((20, 60), (70, 60)) + tremor + way((90, 60), (20, 60), (120, 60))
    assert survey(points, zone="z=80,0,120,120")[1]["z_entries"] == 2


def test_distance_is_in_the_unit_and_rest_gathers_none():
    rest = (np.random.default_rng(0).uniform(-0.5, 0.5, (500, 2)) + 60).tolist()
    assert survey(rest)[1]["distance"] == 0
    for units in ("12.5px/cm", " 12.5 px / cm", "250px/20cm", "0.08cm/px"):
        row = survey(way((20, 20), (100, 80), steps=21), units=units)[1]
        assert (row["distance"], row["mean_speed"], row["unit"]) == (8, 4, "cm")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"line": "100,0 100,120"}, "needs a name"),
        ({"line": "a=100,0"}, "line a: .* not two points"),
        ({"line": "a=0.5,0 0.5,1"}, "50%,0% 50%,100%"),
        ({"line": "a=5,5 5,5"}, "no length"),
        ({"line": "a=300,0 300,120"}, "no length in the 200x120 frame"),
        ({"line": [UPRIGHT, UPRIGHT]}, "two lines are named a"),
        ({"zone": "z=nothing.png"}, "zone z: .* no file"),
        ({"zone": "z=300,0,10,10"}, "holds no pixel"),
        ({"units": "12,5px/cm"}, "with a point"),
        ({"units": "12.5"}, "such as 12.5px/cm"),
        ({"units": "0px/cm"}, "such as"),
        ({"box": "1,1,20,20", "objects": 2}, "exclude each other"),
    ],
)
def test_a_mistake_is_named(values, cause):
    with pytest.raises(bgseg.ParameterError, match=cause):
        list(bgseg.track([GROUND], **values))


def text(rows):
    return [[f"{value:g}" if isinstance(value, float) else str(value) for value in row] for row in rows]


def test_the_command_a_file_a_batch_and_python_agree():
    write_walks("in.mkv", 1, 6, seconds=9)
    cv2.imwrite("right.png", (np.indices((120, 200))[1] >= 100) * np.uint8(255))
    options = ["--line", UPRIGHT, "--line", "b=0,10 200,10", "--zone", "z=right.png", "--units", "10px/cm"]
    done = cli("track", "in.mkv", *options, "--crossings", "c.csv", "--summary", "s.csv")
    assert done.stdout.split()[3:] == "a left 0 a right 2 b up 0 b down 0".split()
    crossings, summary = ([list(row.values()) for row in read_rows(name)] for name in ("c.csv", "s.csv"))
    assert crossings == [["a", "1", "22", "2.1", "right"], ["a", "2", "72", "7.1", "right"]]
    first = read_rows("s.csv")[0]
    measured = [
        float(first[key]) for key in ("first_time", "last_time", "distance", "z_seconds", "z_entries")
    ]
    assert measured == pytest.approx([1, 3, 16, 0.95, 1], abs=0.1)

    Path("p.yaml").write_text(
        "line:\n  a: 100,0 100,120\n  b: [[0, 10], [200, 10]]\nzone: [z=right.png]\nunits: 10px/cm"
    )
    tracks = bgseg.track("in.mkv", config="p.yaml")
    assert text(tracks.crossings) == crossings and text(map(dict.values, tracks.summary)) == summary
    assert list(tracks) == list(bgseg.track("in.mkv"))

    totals = json.loads(cli("batch", "in.mkv", "-o", "out", *options, "--json").stdout)["crossings"]
    assert totals == {"a": {"left": 0, "right": 2}, "b": {"up": 0, "down": 0}}
    for name, rows in (("out/crossings.csv", crossings), ("out/objects.csv", summary)):
        assert [list(row.values()) for row in read_rows(name)] == [["in.mkv", *row] for row in rows]
    assert "1 are already done" in cli("batch", "in.mkv", "-o", "out", "-c", "out/parameters.yaml").stderr
    assert "line was" in cli("batch", "in.mkv", "-o", "out", *options[2:], status=1).stderr
    assert (
        "is an input"
        in cli("track", "in.mkv", *options, "--paths", "right.png", "--overwrite", status=2).stderr
    )


def test_a_crossing_between_two_recordings_counts_once():
    images = [frame.image for frame in walks(1, seconds=4)]
    write_video("camera/1.mkv", images[:21], fps=10)
    write_video("camera/2.mkv", images[21:], fps=10)
    cli("batch", "camera", "-o", "out", "--continuous", "--line", UPRIGHT)
    assert [(row["source"], row["frame"]) for row in read_rows("out/crossings.csv")] == [
        ("camera/2.mkv", "1")
    ]


def test_the_pictures_show_boxes_marks_and_paths_from_a_file_or_a_pipe():
    video = write_walks("in.mkv", 1, seconds=4)
    options = ["--line", f"{NASTY.replace('=', '')}=100,0 100,120", "--zone", "z=150,100,40,15"]
    cli("track", video, *options, "--overlay", "file", "--paths", "paths.png")
    with video.open("rb") as pipe:
        cli("track", "-", *options, "--overlay", "pipe", stdin=pipe)
    for folder in ("file", "pipe"):
        pictures = read_masks(folder).astype(int)
        assert len(pictures) == 40 and pictures[0, 60, 100].min() > 200
        assert [tuple(pictures[index, 80, 10]) == (233, 180, 86) for index in (9, 10, 11)] == [
            False,
            True,
            False,
        ]
    drawn = abs(cv2.imread("paths.png").astype(int) - GROUND).max(2) > 25
    assert drawn[69:72, 20:175].any(0).all() and drawn[114, 150:190].all() and not drawn[75:85, :90].any()


def test_crossings_need_a_line_and_a_bad_one_leaves_no_file():
    write_walks("in.mkv", seconds=1)
    assert "needs a line" in cli("track", "in.mkv", "--crossings", "c.csv", status=2).stderr
    cli("track", "in.mkv", "--line", "a=900,0 900,9", "--crossings", "c.csv", status=2)
    assert not Path("c.csv").exists()
    assert "--units has no effect" in cli("track", "in.mkv", "--units", "2px/m").stderr


def test_an_animal_that_rests_has_a_row_in_every_frame_and_its_distance():
    floor, images = GROUND.copy(), []
    for index in range(200):
        images.append(
            cv2.circle(floor.copy(), (30 + 4 * min(max(index - 120, 0), 30), 60), 6, (20, 20, 20), -1)
        )
    write_video("in.mkv", images, fps=10)
    options = ["--objects", 1, "--zone", "nest=0,0,50,120", "--summary", "s.csv", "--paths", "p.png"]
    assert "warning" not in cli("track", "in.mkv", *options, "-o", "t.csv").stderr
    assert [(row["frame"], row["id"]) for row in read_rows("t.csv")] == [(str(n), "1") for n in range(1, 201)]
    (row,) = read_rows("s.csv")
    assert [float(row["distance"]), float(row["nest_seconds"])] == pytest.approx([120, 12.45], abs=0.6)
    assert "--min-area has no effect" in cli("track", "in.mkv", "--objects", 1, "--min-area", 9).stderr
    cli("batch", "in.mkv", "-o", "out", "--objects", 1, "--summary", "--no-masks")
    assert read_rows("out/objects.csv")[0]["distance"] == row["distance"]
