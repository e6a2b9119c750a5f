"""An output has one writing process at a time."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.helpers import (
    cli,
    ffmpeg,
    moving_square,
    names,
    read_masks,
    read_rows,
    start_cli,
    wait_until,
    write_long_video,
    write_video,
)

LOCKED_MESSAGE = "another bgseg run is writing this output"


def get_input_offset(process):
    open_files = psutil.Process(process.pid).open_files()
    return max((file.position for file in open_files if file.path.endswith(".mkv")), default=0)


@contextlib.contextmanager
def start_suspended_run(command_line):
    """Suspend the command once it has locked its outputs and started to decode. Kill it on exit."""
    with start_cli(*command_line.split(), stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: list(Path().rglob(".*.bgseg-*lock")))
            initial_offset = wait_until(lambda: get_input_offset(process))
            wait_until(lambda: get_input_offset(process) > initial_offset)
            process.send_signal(signal.SIGSTOP)
            yield process
        finally:
            process.kill()


def assert_refused(command_line):
    assert LOCKED_MESSAGE in cli(*command_line.split(), status=1).stderr


@pytest.fixture
def long_video():
    return write_long_video("long.mkv", 5000)


@pytest.mark.parametrize(
    ("command", "outputs"),
    [
        ("run long.mkv -m mog2", ["-o m.mkv", "-o masks", "--stats new/s.csv", "--background b.png"]),
        ("run long.mkv -o -", ["--save-model model"]),
        ("track long.mkv -m mog2", ["-o t.txt", "--summary s.json", "--paths p.png"]),
        ("events long.mkv -m mog2", ["-o e.csv", "--clips clips"]),
        ("compare long.mkv -m mog2", ["-o r.html"]),
    ],
)
def test_a_second_run_is_refused_for_each_output(command, outputs, long_video):
    with start_suspended_run(" ".join([command, *outputs])):
        for output in outputs:
            assert_refused(f"{command} {output} --overwrite")
        assert_refused(f"{command} {outputs[0]}")


def test_a_second_evaluation_is_refused():
    write_video("short.mkv", moving_square()[1])
    ffmpeg("-stream_loop", 5000, "-i", "short.mkv", "-c", "copy", "masks.mkv")
    with start_suspended_run("evaluate masks.mkv masks.mkv --csv scores.csv"):
        assert_refused("evaluate short.mkv short.mkv --per-frame scores.csv --overwrite")


def test_every_spelling_is_refused_and_the_first_run_is_unaffected(long_video, clip):
    Path("out").mkdir()
    Path("out/s.csv").touch()
    os.link("out/s.csv", "hard.csv")
    os.symlink("out/s.csv", "soft.csv")
    os.symlink("out", "alias")
    with start_suspended_run("run long.mkv -m mog2 -o out --stats out/s.csv --overwrite") as process:
        for path in ("hard.csv", "soft.csv", "alias/s.csv", "absent/../out/s.csv"):
            assert_refused(f"run {clip} -o other/m.mkv --stats {path} --overwrite")
        assert_refused(f"run {clip} -o {Path.cwd()}/alias/ --overwrite")
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: len(read_rows("out/s.csv")) > 30)
        process.terminate()
        assert process.wait(30) == 130
    frame_numbers = [int(row["frame"]) for row in read_rows("out/s.csv")]
    assert frame_numbers == list(range(1, len(read_masks("out")) + 1))
    assert names() == ["alias", "clip.mkv", "hard.csv", "long.mkv", "out", "soft.csv"]
    assert not list(Path("out").glob(".*"))


def test_a_directory_cannot_take_the_name_of_a_locked_file(long_video, clip):
    with start_suspended_run("run long.mkv -o - --save-model result"):
        assert_refused(f"run {clip} -o result")
        assert not Path("result").exists()


def test_different_outputs_share_a_directory(long_video, clip):
    with start_suspended_run("events long.mkv -m mog2 -o out/long.csv --clips out --overlay out"):
        cli("events", clip, "-m", "mog2", "-o", "out/clip.csv", "--clips", "out")
        cli("run", clip, "-m", "mog2", "-o", "out", "--stats", "out/s.csv")
    assert len(read_rows("out/s.csv")) == 20


def test_a_killed_run_does_not_block_the_next(long_video, clip):
    outputs = "-m mog2 -o out --stats out/s.csv --overwrite"
    with start_suspended_run(f"run long.mkv {outputs}"):
        pass
    cli("run", clip, *outputs.split())
    assert len(read_rows("out/s.csv")) == 20
    assert not list(Path("out").glob(".*"))


def test_a_failure_before_the_first_frame_creates_nothing(clip):
    Path("model").write_text("existing")
    outputs = ["-o", "a/b/masks", "--stats", "a/c/s.csv"]
    assert "already exists" in cli("run", clip, *outputs, "--save-model", "model", status=1).stderr
    assert "no length" in cli("track", clip, "--line", "x=900,0 900,9", "-o", "a/t.txt", status=2).stderr
    assert names() == ["clip.mkv", "model"]


def test_hard_links_in_one_run_are_one_output(clip):
    Path("a.csv").touch()
    os.link("a.csv", "b.csv")
    assert "two outputs" in cli("track", clip, "-o", "a.csv", "-o", "b.csv", "--overwrite", status=2).stderr


CONTENDER_SCRIPT = """
import contextlib
from pathlib import Path
from bgseg.sinks.locks import OutputLockedError, OutputLocks

for _ in range(1000):
    with contextlib.suppress(OutputLockedError), OutputLocks() as locks:
        locks.lock_file(Path("new/s.csv"))
        Path("owner").mkdir()
        Path("owner").rmdir()
"""


def test_deleting_lock_files_keeps_mutual_exclusion():
    processes = [subprocess.Popen([sys.executable, "-c", CONTENDER_SCRIPT]) for _ in range(3)]
    assert [process.wait(100) for process in processes] == [0, 0, 0]


SIBLING_SCRIPT = """
import os
from pathlib import Path
from bgseg.sinks.locks import OutputLocks

for _ in range(1000):
    with OutputLocks() as locks:
        locks.lock_file(Path(f"new/{os.getpid()}.csv"))
"""


def test_deleting_stale_lock_files_refuses_no_other_output():
    processes = [subprocess.Popen([sys.executable, "-c", SIBLING_SCRIPT]) for _ in range(3)]
    assert [process.wait(100) for process in processes] == [0, 0, 0]
