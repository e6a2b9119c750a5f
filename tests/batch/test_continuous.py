"""`batch --continuous` from cron: a run costs only the new footage, and gives the results of a single run."""

import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from bgseg.core.errors import BgsegError
from bgseg.pipeline import state_file
from tests.batch.helpers import run_batch, write_unversioned_record
from tests.helpers import GROUND, cli, ffmpeg, noisy, read_masks, read_rows, walks, write_video

FRAMES_PER_FILE = 40
H264 = ("-c:v", "libx264", "-preset", "veryfast", "-crf", 12, "-pix_fmt", "yuv420p", "-bf", 0, "-g", 10)
# Each walk spans a file boundary. The fourth has been visible for only two frames when its file ends.
BUSY_WALK_STARTS = (3, 7.2, 10.4, 15.8)
TRACKING = ("--tracks", "--summary", "--paths", "--line", "gate=100,0 100,120")
CRASHING_DECODER = """
import os
from bgseg.media.decoder import VideoDecoder

decode_packet = VideoDecoder._decode_packet

def crash(self, packet):
    if self.container.name.endswith("3.ts") and self.packet_count > 30:
        os.kill(os.getpid(), 11)
    return decode_packet(self, packet)

VideoDecoder._decode_packet = crash
"""


def write_recordings(images, directory="later"):
    starts = range(0, len(images), FRAMES_PER_FILE)
    return [
        write_video(f"{directory}/{index}.ts", images[start : start + FRAMES_PER_FILE], *H264, fps=10)
        for index, start in enumerate(starts)
    ]


def draw_walks(*starts, seconds=20):
    return [frame.image for frame in walks(*starts, seconds=seconds)]


def add_recordings(*recordings):
    os.makedirs("in", exist_ok=True)
    for recording in recordings:
        shutil.copy(recording, "in")


def run_and_list_processed(*options, status=0):
    """Run the batch, and return the names of the recordings whose masks it wrote."""
    before = {path: path.stat().st_mtime_ns for path in Path("out").glob("*_mask.mkv")}
    run_batch("in", "--continuous", *options, status=status)
    written = (path for path in Path("out").glob("*_mask.mkv") if path.stat().st_mtime_ns != before.get(path))
    return sorted(path.name.removesuffix("_mask.mkv") for path in written)


def read_results(directory):
    """Return the tables, the tracks and each clip's frame count."""
    files = [*Path(directory).glob("*.csv"), *Path(directory).glob("*_tracks.txt")]
    results = {path.name: path.read_bytes() for path in files}
    summary = read_rows(f"{directory}/summary.csv")
    results["summary.csv"] = [(row["input"], row["events"], row["tracks"]) for row in summary]
    clips = Path(directory).glob("*_clips/*.mp4")
    return results | {str(path.relative_to(directory)): len(read_masks(path)) for path in clips}


def assert_equals_single_run(*options):
    cli("batch", "in", "-o", "single", "--events", "--continuous", *options)
    assert read_results("out") == read_results("single")


def read_event_starts():
    return [(row["source"], int(row["start_frame"])) for row in read_rows("out/events.csv")]


@pytest.mark.parametrize("scale", [1, 5], ids=["full size", "reduced for events"])
def test_each_run_on_a_busy_camera_processes_one_recording(scale):
    images = [cv2.resize(image, None, fx=scale, fy=scale) for image in draw_walks(*BUSY_WALK_STARTS)]
    for recording in write_recordings(images):
        add_recordings(recording)
        assert run_and_list_processed(*TRACKING) == [recording.stem]
    assert_equals_single_run(*TRACKING)


def test_objects_that_span_recordings_count_once_and_keep_all_their_rows():
    images = draw_walks(*BUSY_WALK_STARTS)
    for index in range(5):
        write_video(f"in/{index}.mkv", images[index * FRAMES_PER_FILE :][:FRAMES_PER_FILE], fps=10)
    run_batch("in", "--continuous", "--set", "look_ahead=0", *TRACKING)
    rows = [
        (index * FRAMES_PER_FILE + int(row[0]), int(row[1]))
        for index in range(5)
        for row in np.loadtxt(f"out/{index}_tracks.txt", delimiter=",", ndmin=2)
    ]
    assert rows == [(box.frame, box.id) for box in bgseg.track(images, fps=10, look_ahead=0)]
    objects = read_rows("out/objects.csv")
    assert [(row["source"], row["first_frame"], row["end_source"], row["last_frame"]) for row in objects] == [
        ("in/0.mkv", "31", "in/1.mkv", "11"),
        ("in/1.mkv", "33", "in/2.mkv", "13"),
        ("in/2.mkv", "25", "in/3.mkv", "5"),
        ("in/3.mkv", "39", "in/4.mkv", "19"),
    ]
    assert [row["tracks"] for row in read_rows("out/summary.csv")] == ["1", "1", "1", "1", "0"]
    assert len(read_rows("out/crossings.csv")) == 4


@pytest.mark.parametrize(
    "options",
    [("--objects", 1), ("--set", "box=10,50,14,40"), ("--set", "box=10,50,14,40", "--set", "tracker=odfs")],
    ids=["arena", "dcf", "odfs"],
)
def test_the_other_trackers_resume_too(options):
    rng = np.random.default_rng(0)
    images = [GROUND.copy() for _ in range(2 * FRAMES_PER_FILE)]
    for index, image in enumerate(images):
        image[50:90, 10 + 2 * index :][:, :14] = (40, 40, 160)
    for recording in write_recordings([noisy(image, rng) for image in images]):
        add_recordings(recording)
        assert run_and_list_processed("--summary", *options) == [recording.stem]
    assert len(read_rows("out/objects.csv")) == 1
    assert_equals_single_run("--summary", *options)


def test_a_growing_recording_costs_only_itself():
    *finished, newest = write_recordings(draw_walks(3, 7.2, seconds=12))
    add_recordings(*finished)
    run_and_list_processed(*TRACKING)
    content = newest.read_bytes()
    for frame_count in (5, 20):
        size = len(ffmpeg("-i", newest, "-c", "copy", "-frames:v", frame_count, "-f", "mpegts", "-"))
        Path("in/2.ts").write_bytes(content[:size])
        assert run_and_list_processed(*TRACKING) == ["2"]
    add_recordings(newest)
    assert run_and_list_processed(*TRACKING) == ["2"]
    assert_equals_single_run(*TRACKING)


@pytest.mark.parametrize("method", ["adaptive", "mog2"])
def test_a_broken_file_costs_no_other_recording_until_it_is_repaired(method):
    recordings = write_recordings(draw_walks(1, 7, 17))
    add_recordings(*recordings[:4])
    Path("in/2.ts").write_bytes(b"not a video" * 500)
    assert run_and_list_processed("-m", method, status=3) == ["0", "1", "3"]
    assert run_and_list_processed("-m", method, status=3) == []
    add_recordings(recordings[4])
    assert run_and_list_processed("-m", method, status=3) == ["4"]
    add_recordings(recordings[2])
    assert run_and_list_processed("-m", method) == ["0", "1", "2", "3"]  # events link these four
    assert read_event_starts() == [("in/0.ts", 11), ("in/1.ts", 31), ("in/4.ts", 11)]
    assert read_rows("out/events.csv")[1]["end_source"] == "in/2.ts"


def test_no_event_spans_an_unreadable_recording():
    add_recordings(*write_recordings(draw_walks(1.5, 8.5, seconds=12)))
    Path("in/1.ts").write_bytes(b"not a video" * 500)
    run_and_list_processed(status=3)
    assert read_event_starts() == [("in/0.ts", 16), ("in/2.ts", 6)]


def test_a_crash_fails_only_the_recording_that_causes_it():
    add_recordings(*write_recordings(draw_walks(0.5, 9, 17)))
    os.mkdir("site")
    Path("site/sitecustomize.py").write_text(CRASHING_DECODER)
    search_path = os.pathsep.join(filter(None, ["site", os.environ.get("PYTHONPATH")]))
    run_batch("in", "--continuous", status=3, env=os.environ | {"PYTHONPATH": search_path})
    assert [row["status"] for row in read_rows("out/summary.csv")] == ["ok", "ok", "ok", "failed", "ok"]
    assert read_event_starts() == [("in/0.ts", 6), ("in/2.ts", 11), ("in/4.ts", 11)]


def test_rows_stay_in_time_order_after_the_oldest_recordings_are_deleted():
    recordings = write_recordings(draw_walks(1, 9, 17))
    add_recordings(*recordings[:3])
    run_and_list_processed()
    os.remove("in/0.ts")
    add_recordings(*recordings[3:])
    assert run_and_list_processed() == ["3", "4"]
    assert read_event_starts() == [("in/0.ts", 11), ("in/2.ts", 11), ("in/4.ts", 11)]
    assert [row["input"] for row in read_rows("out/summary.csv")] == [f"in/{index}.ts" for index in range(5)]


def test_an_open_event_whose_start_is_deleted_keeps_its_clip_and_its_continuation():
    first, second = write_recordings(draw_walks(3, seconds=8))
    add_recordings(first)
    run_and_list_processed()
    clip = Path("out/0_clips/event0001.mp4").read_bytes()
    os.remove("in/0.ts")
    add_recordings(second)
    run_and_list_processed()
    assert Path("out/0_clips/event0001.mp4").read_bytes() == clip
    assert read_event_starts() == [("in/0.ts", 31), ("in/1.ts", 1)]


def test_a_long_event_ends_at_a_file_boundary():
    """At one frame in 10 s, the object walks for 1,190 s."""
    rng = np.random.default_rng(0)
    images = [GROUND.copy() for _ in range(4 * FRAMES_PER_FILE)]
    for index, image in enumerate(images[20:]):
        image[50:90, 5 + abs(3 * index % 340 - 170) :][:, :14] = (40, 40, 160)
    write_recordings([noisy(image, rng) for image in images], "in")
    run_and_list_processed("--fps", 0.1, "--patience", 30, "--set", "look_ahead=0", "--set", "hold=3000")
    assert [row["end_source"] for row in read_rows("out/events.csv")] == ["in/2.ts", "in/3.ts"]


def test_the_checkpoint_of_release_0_2_is_resumed():
    recordings = write_recordings(draw_walks(0.5, 9, seconds=12))
    add_recordings(*recordings[:2])
    run_and_list_processed()
    for path in Path("out/.bgseg").glob("*.json"):
        path.with_suffix(".state").unlink()
        if json.loads(path.read_bytes())["name"] == "0":
            path.with_suffix(".model").unlink()
        write_unversioned_record(path)
    add_recordings(recordings[2])
    assert run_and_list_processed() == ["2"]
    assert read_event_starts() == [("in/0.ts", 6), ("in/2.ts", 11)]


def test_a_state_file_can_name_only_the_classes_of_the_stages():
    state_file.write_state(Path("a.state"), {"value": os.getcwd}, {})
    with pytest.raises(BgsegError, match="getcwd is not allowed"):
        state_file.read_state(Path("a.state"), {}.get)


def test_an_event_of_another_card_hides_no_event_in_a_file_of_the_same_name():
    add_recordings(*write_recordings(draw_walks(3, 5.5, seconds=8), "first"))
    run_and_list_processed()
    shutil.rmtree("in")
    add_recordings(write_recordings(draw_walks(5, seconds=8), "second")[1])
    for options in ((), ("--overwrite",)):
        run_and_list_processed(*options)
        assert read_event_starts() == [("in/0.ts", 31), ("in/1.ts", 11)]


def test_an_event_whose_start_is_deleted_is_not_listed_again_from_its_end():
    add_recordings(*write_recordings(draw_walks(3, seconds=8)))
    run_and_list_processed()
    os.remove("in/0.ts")
    run_and_list_processed("--overwrite")
    assert read_event_starts() == [("in/0.ts", 31)]
