"""The command, a batch, the pages and Python give the same results for the same recipe."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from bgseg.compare.recorder import SideBySide
from bgseg.media import open_source
from bgseg.pipeline.config import resolve
from bgseg.pipeline.loop import iterate_results
from bgseg.pipeline.results import RequestedOutputs
from bgseg.pipeline.runner import PipelineRunner
from bgseg.tune.frames import Frames
from bgseg.tune.preview import Preview
from tests.helpers import cli, read_masks, read_rows, walks, write_video

RULES = "start: 3\nend: 6.5s\nmin_area: 0.2%\npatience: 1\ngap: 0.3\nmin_length: 1s\nexclude: 0,0,100%,10%\n"


@pytest.fixture
def video():
    """Large enough for events to reduce it."""
    images = [cv2.resize(frame.image, (1200, 720)) for frame in walks(1, 4.2, seconds=7)]
    return write_video("in.mkv", images, "-preset", "ultrafast", "-pix_fmt", "yuv420p", fps=10)


@pytest.mark.parametrize(
    "text", ["", RULES + "cleanup: open:3", "method: fch\nscale: 0.3"], ids=["none", "rules", "fch"]
)
def test_one_recipe_gives_one_result(text, video):
    Path("p.yaml").write_text(text)
    recipe = resolve(config="p.yaml")
    cli("run", video, "-c", "p.yaml")
    cli("track", video, "-c", "p.yaml")
    listed = json.loads(cli("events", video, "-c", "p.yaml", "--json").stdout)["events"]
    masks, events = read_masks("in_mask.mkv"), [tuple(e[key] for key in bgseg.Event._fields) for e in listed]
    boxes = list(bgseg.track(video, config="p.yaml"))
    assert masks.any() and boxes and events
    expected_rows = [(box.frame, box.id, box.x + 1, box.y + 1, *box[5:8]) for box in boxes]
    assert np.allclose(np.loadtxt("in_tracks.txt", delimiter=",")[:, :7], expected_rows)
    assert list(bgseg.events(video, config="p.yaml")) == events

    cli("batch", video, "-o", "out", "-c", "p.yaml", "--events", "--tracks", "--no-clips")
    assert np.array_equal(read_masks("out/in_mask.mkv"), masks)
    assert Path("out/in_tracks.txt").read_text() == Path("in_tracks.txt").read_text()
    assert [
        tuple(float(row[key]) for key in bgseg.Event._fields) for row in read_rows("out/events.csv")
    ] == events

    images = [frame.image for frame in bgseg.read(video)]
    from_arrays = list(bgseg.events(images, config="p.yaml", fps=10))
    np.testing.assert_allclose([event[:2] for event in from_arrays], [event[:2] for event in events], atol=2)
    assert list(bgseg.track(images, config="p.yaml", fps=10)) == boxes

    *compared, _ = iterate_results(
        open_source("in.mkv", recipe.reading), SideBySide([PipelineRunner(recipe, RequestedOutputs.MASKS)])
    )
    assert np.array_equal([results[0].mask for _, results in compared], masks)
    preview = Preview(Frames(open_source("in.mkv", recipe.reading)), None)
    with preview.at("tab", recipe, ~RequestedOutputs(0), len(masks), 100) as (run, last):
        assert np.array_equal([run.picture(index, "mask") for index in range(last + 1)], masks)
        assert run.facts(last, "tracks")["tracks"] == len({box.id for box in boxes})
        shown = [event[1:] for event in run.facts(last, "events")["events"]]
    assert shown == [event[2:4] for event in events]


def test_events_take_the_scale_that_is_given(video):
    cli("run", video)
    for scale, is_same in (("1", True), ("auto", False)):
        cli(
            "events",
            video,
            "--scale",
            scale,
            "--overlay",
            f"{scale}.mkv",
            "--max-area",
            1,
            "--min-area",
            "0.05%",
        )
        tinted = [
            (a.image != b.image).any(2)
            for a, b in zip(bgseg.read(f"{scale}.mkv"), bgseg.read(video), strict=True)
        ]
        assert np.array_equal(tinted, read_masks("in_mask.mkv") > 0) == is_same


def test_a_chosen_box_can_stand_in_the_file(video):
    Path("p.yaml").write_text("box: [60, 300, 84, 240]\nseed: 3\nstart: 11\nend: 20")
    cli("track", video, "-c", "p.yaml")
    cli("batch", video, "-c", "p.yaml", "-o", "out", "--tracks", "--no-masks")
    boxes = bgseg.track(video, (60, 300, 84, 240), seed=3, start=11, end=20)
    assert np.loadtxt("in_tracks.txt", delimiter=",")[:, 2].tolist() == [round(box.x + 1, 2) for box in boxes]
    assert Path("out/in_tracks.txt").read_text() == Path("in_tracks.txt").read_text()


@pytest.mark.parametrize("channel", ["blue", "green", "luma"])
def test_a_method_that_is_sent_only_its_channel_gives_the_same_results(channel, video):
    options = "-m", "afabs-choquet", "--set", f"channel={channel}", "--start", 8, "--end", 20
    cli("run", video, *options, "-o", "a.mkv", "--background", "a.png")
    cli("run", video, *options, "-o", "b.mkv", "--background", "b.png", "--overlay", "seen.mp4")
    assert read_masks("a.mkv").any() and np.array_equal(read_masks("a.mkv"), read_masks("b.mkv"))
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()
