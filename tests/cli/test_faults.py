"""Each fault ends promptly with a clear message, or does no harm."""

import os
import resource
import shutil
from pathlib import Path

import psutil
import pytest

from bgseg.core.errors import describe
from bgseg.core.files import write_whole
from tests.helpers import (
    all_ended,
    cli,
    names,
    read_masks,
    read_rows,
    start_cli,
    wait_until,
    write_long_video,
)


def under_way(*outputs):
    write_long_video("long.mkv", 5000)
    process = start_cli("run", "long.mkv", *outputs, "--stats", "s.csv", text=True)
    wait_until(lambda: Path("s.csv").exists() and len(read_rows("s.csv")) > 50)
    return process, psutil.Process(process.pid).children()


def ending(process, children):
    message = process.communicate(timeout=30)[1]
    assert "Traceback" not in message and all_ended(children)
    return process.returncode, message


def test_ffmpeg_killed_while_writing():
    process, children = under_way("-o", "m.mkv", "--overlay", "o.mp4")
    next(child for child in children if "copy" in child.cmdline()).kill()
    status, message = ending(process, children)
    assert status == 1 and "m.mkv" in message and "killed" in message
    assert names() == ["long.mkv", "o.mp4", "s.csv"] and len(read_masks("o.mp4")) > 50


@pytest.mark.parametrize("output", ["out", "out/m.mkv"])
def test_the_output_folder_is_removed(output):
    process, children = under_way("-o", output)
    wait_until(lambda: shutil.rmtree("out", ignore_errors=True) or not Path("out").exists())
    status, message = ending(process, children)
    assert status == 1 and "out" in message


def test_a_second_run_after_kill_9():
    process, children = under_way("-o", "m.mkv")
    process.kill()
    ending(process, children)
    assert "m.mkv" not in names()
    cli("run", "long.mkv", "-o", "m.mkv", "--end", 9)
    assert names() == ["long.mkv", "m.mkv", "s.csv"]


@pytest.mark.parametrize(
    "outputs", [["-o", "m.mkv"], ["-o", "out", "--stats", "s.csv"]], ids=["video", "rows"]
)
def test_a_disk_that_takes_no_more(outputs):
    """A limit on file size fails writes as a full disk does, and needs no privileges."""
    write_long_video("long.mkv", 200)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))}
    assert outputs[-1] in cli("run", "long.mkv", "-m", "mog2", *outputs, status=1, **limit).stderr
    assert not [name for name in names() if "m.mkv" in name]
    assert "s.csv" not in names() or Path("s.csv").read_text().endswith("\n")


def test_a_full_disk_names_the_file_and_keeps_the_old_one(monkeypatch):
    Path("b.png").write_text("old")
    monkeypatch.setattr("bgseg.core.files.partial_path", lambda path: Path("full"))
    os.symlink("/dev/full", "full")
    with pytest.raises(OSError) as failure:
        write_whole(Path("b.png"), b"new")
    assert describe(failure.value) == "b.png: No space left on device" and Path("b.png").read_text() == "old"
