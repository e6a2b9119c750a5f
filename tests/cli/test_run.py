"""`bgseg run` and its outputs."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from tests.helpers import (
    COMMAND,
    ROOT,
    cli,
    moving_square,
    names,
    read_masks,
    read_rows,
    segment,
    start_cli,
    wait_until,
    with_bgseg_on_path,
    write_folder,
    write_long_video,
    write_video,
)


def test_every_output_in_one_run_at_an_odd_size():
    frames = np.array(moving_square(12, (49, 65))[0])
    write_video("in.mkv", frames)
    masks = ["-o", "m.mkv", "-o", "m.avi", "-o", "m.mp4", "-o", "results/0.7"]
    others = ["--overlay", "o.avi", "--foreground", "cut", "--background", "new/b.png", "--stats", "s.csv"]
    done = cli("run", "in.mkv", *masks, *others)
    assert "12 frames" in done.stderr and "results/0.7" in done.stderr and not done.stdout
    model = bgseg.create()
    model.prime(frames)
    expected = segment(model, frames)
    assert expected.any()
    for path in ("m.mkv", "m.avi", "results/0.7"):
        assert np.array_equal(read_masks(path), expected)
    assert np.array_equal(read_masks("m.mp4") > 127, np.pad(expected, ((0, 0), (0, 1), (0, 1))) > 0)
    assert np.array_equal(read_masks("cut"), frames & expected[..., None])
    tinted = np.array([frame.image for frame in bgseg.read("o.avi")])
    assert np.array_equal((tinted != frames).any(3), expected > 0)
    assert np.array_equal(cv2.imread("new/b.png"), model.background())
    shares = [float(row["foreground_share"]) for row in read_rows("s.csv")]
    assert shares == pytest.approx(expected.mean((1, 2)) / 255, abs=1e-7)


def test_options_reach_the_model(clip):
    Path("p.yaml").write_text("method: afabs-choquet\nr: 2\nTP: 0.5\n")
    options = ["--set", "tp=0.8", "--cleanup", "median:3", "--roi", "0,0,40,48", "--exclude", "0,0,9,48"]
    cli(
        "run", clip, "-c", "p.yaml", "-m", "afabs-sugeno", *options, "--scale", 0.5, "--start", 2, "-o", "out"
    )
    model = bgseg.create("afabs-sugeno", r=2, TP=0.8, cleanup="median:3", roi="9,0,31,48", scale=0.5)
    expected = segment(model, moving_square()[0][1:])
    assert expected.any() and np.array_equal(read_masks("out"), expected)
    assert names("out")[0] == "bin000002.png"


@pytest.mark.parametrize("path", ["highway/input", "highway"])
def test_a_sequence_names_its_output(path):
    write_folder("highway/input", moving_square(3)[0])
    cli("run", path)
    assert names() == ["highway", "highway_mask.mkv"]


def test_overwrite_is_needed_and_replaces_only_our_files(clip):
    cli("run", clip, "-o", "out", "-o", "m.mkv")
    Path("out/notes.png").write_text("mine")
    for output in ("out", "m.mkv"):
        assert "--overwrite" in cli("run", clip, "-o", output, status=1).stderr
    cli("run", clip, "-o", "out", "-o", "m.mkv", "--end", 2, "--overwrite")
    assert names("out") == ["bin000001.png", "bin000002.png", "notes.png"]
    assert len(read_masks("m.mkv")) == 2


def test_an_input_is_never_overwritten(clip, folder):
    os.link(clip, "alias.mkv")
    for arguments in (
        [clip, "-o", "alias.mkv"],
        [folder, "-o", folder],
        [folder, "--background", "frames/in000001.png"],
    ):
        assert "is an input" in cli("run", *arguments, "--overwrite", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["-o", "m.webm"], 2, "cannot write .webm"),
        (["-o", "m.png"], 2, "cannot write .png"),
        (["-o", "m.mkv", "--overlay", "m.mkv"], 2, "two outputs"),
        (["-o", "clip.mkv/masks"], 1, "is a file"),
        (["-m", "afabs"], 2, "did you mean"),
        (["--set", "TP"], 2, "KEY=VALUE"),
        (["-c", "none.yaml"], 2, "none.yaml"),
        (["--roi", "500,0,5,5"], 2, "holds no pixel"),
        (["--scale", "0"], 2, "scale must be"),
        (["--roi", "0.1,0.2,0.8,0.7"], 2, "as 10%,20%,80%,70%"),
        (["--exclude", "0,0 .5,0 0.5,1"], 2, "as 0%,0% 50%,0% 50%,100%"),
        (["-m", "mog2", "-m", "knn"], 2, "--method is given twice"),
        (["-m", "mog2", "--set", "method=knn"], 2, "both mog2 and knn"),
        (["--scale", "0.5", "--set", "Scale=1"], 2, "set twice"),
        (["--bogus"], 2, "--help"),
    ],
    ids=str,
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, status, cause, clip):
    message = cli("run", clip, *arguments, status=status).stderr
    assert cause in message and message.count("\n") == 1
    assert names() == ["clip.mkv"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_run_leaves_outputs_that_play(stop):
    write_long_video("long.mkv", 2000)
    process = start_cli(
        "run", "long.mkv", "-o", "m.mkv", "--overlay", "o.mp4", "--stats", "s.csv", start_new_session=True
    )
    wait_until(lambda: Path("s.csv").exists() and len(read_rows("s.csv")) > 20)
    os.killpg(process.pid, stop)
    assert b"stopped after" in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert len(read_masks("m.mkv")) == len(read_masks("o.mp4")) == len(read_rows("s.csv"))


def test_a_terminal_that_hangs_up_costs_no_output():
    write_long_video("long.mkv", 2000)
    ours, theirs = os.openpty()
    command = [*COMMAND, "run", "long.mkv", "-o", "m.mkv", "--stats", "s.csv", "--json"]
    process = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(theirs))
    wait_until(lambda: Path("s.csv").exists() and len(read_rows("s.csv")) > 20)
    os.close(theirs)
    os.close(ours)
    assert process.wait(30) == 130 and len(read_masks("m.mkv")) == len(read_rows("s.csv"))


def test_help_loads_nothing_heavy():
    loaded = cli("run", "--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in loaded and "numba" not in loaded and "cv2" not in loaded


def test_the_examples_run():
    environment = with_bgseg_on_path()
    examples = ROOT / "examples"
    assert b"frames with motion" in subprocess.check_output(
        ["sh", examples / "smoke_test.sh"], env=environment
    )
    counted = subprocess.check_output(
        [sys.executable, examples / "count_objects.py", examples / "park/input.mp4"]
    )
    assert len(counted.splitlines()) == 10
