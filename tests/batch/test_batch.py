import json
import subprocess
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

import bgseg
from bgseg.pipeline.config import resolve
from tests.helpers import (
    ROOT,
    all_ended,
    as_run,
    cli,
    ffmpeg,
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
    write_sequence,
    write_video,
    write_walks,
)

FRAMES = moving_square()[0]


def statuses(folder="out"):
    return {row["input"]: row["status"] for row in read_rows(f"{folder}/summary.csv")}


def ages():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.mkv")}


def test_a_data_set_is_mirrored_and_scored():
    write_sequence("data/baseline/one")
    write_sequence("data/shadow/v1.mp4", seed=1)
    result = json.loads(cli("batch", "data", "-o", "data/out", "--json").stdout)
    assert np.array_equal(read_masks("data/out/baseline/one"), as_run(FRAMES))
    assert names("data/out/shadow/v1.mp4")[0] == "bin000001.png"
    assert result["overall"] == bgseg.evaluate("data/out", "data")["overall"]
    assert resolve(config="data/out/parameters.yaml") == resolve()
    assert bgseg.__version__ in Path("data/out/parameters.yaml").read_text()
    assert "mean of categories" in cli("batch", "data", "-o", "again", "--min-f", 1, status=4).stdout
    assert [name for name, status in statuses("again").items() if status == "ok"] == [
        "data/baseline/one",
        "data/shadow/v1.mp4",
    ]


def test_inputs_with_one_name_do_not_collide_and_results_are_no_input():
    for seed, path in enumerate(["a/x.mkv", "a/x.avi", "b/x.mkv"]):
        write_video(path, FRAMES[: 5 + seed])
    write_folder("a/x", FRAMES[:8])
    cli("run", "b/x.mkv", "-o", "b/x_mask.mkv", "-o", "b/masks", "--overlay", "b/seen.mkv")
    cli("batch", "a", "b", "a/x.mkv", "-o", "out")
    rows = read_rows("out/summary.csv")
    lengths = {row["input"]: len(read_masks(Path("out", row["masks"]))) for row in rows if row["masks"]}
    assert [row["input"] for row in rows if row["status"] == "skipped"] == [
        "b/seen.mkv",
        "b/x_mask.mkv",
        "b/masks",
    ]
    assert lengths == {"a/x.mkv": 5, "a/x.avi": 6, "b/x.mkv": 7, "a/x": 8}


def test_a_second_run_does_only_what_is_missing_failed_or_changed():
    for name in ("same", "deleted"):
        write_video(f"in/{name}.mkv", FRAMES)
    y4m = ffmpeg("-i", "in/same.mkv", "-pix_fmt", "yuv444p", "-f", "yuv4mpegpipe", "-")
    Path("in/grown.y4m").write_bytes(y4m[: y4m.rindex(b"FRAME\n")])
    Path("in/bad.mkv").write_text("no video")
    assert "bad.mkv: failed" in cli("batch", "in", "-o", "out", status=3).stderr
    assert list(statuses().values()) == ["failed", "ok", "ok", "ok"]
    before = ages()
    write_video("in/bad.mkv", FRAMES)
    Path("in/grown.y4m").write_bytes(y4m)
    Path("out/deleted_mask.mkv").unlink()
    cli("batch", "in", "-o", "out")
    assert [name for name, age in ages().items() if before.get(name) == age] == ["same_mask.mkv"]
    assert len(ages()) == 4
    assert len(read_masks("out/grown_mask.mkv")) == 20


def test_other_settings_are_refused_or_replace_only_the_inputs_given():
    write_video("in/a.mkv", FRAMES)
    write_video("in/b.mkv", FRAMES)
    cli("batch", "in", "-o", "out")
    assert "scale was 1.0, now 0.5" in cli("batch", "in", "-o", "out", "--scale", 0.5, status=1).stderr
    assert "end was None, now 4" in cli("batch", "in", "-o", "out", "--end", 4, status=1).stderr
    cli("batch", "in/a.mkv", "-o", "out", "--end", 4, "--overwrite")
    assert [len(read_masks(f"out/{name}_mask.mkv")) for name in "ab"] == [4, 20]
    assert "other settings (end was None, now 4)" in read_rows("out/summary.csv")[1]["message"]
    assert "1 are already done" in cli("batch", "in", "-o", "out", "--end", 4).stderr
    assert len(read_masks("out/b_mask.mkv")) == 4


def test_a_file_that_is_not_ours_is_kept(clip):
    Path("out").mkdir()
    Path("out/clip_mask.mkv").write_text("mine")
    for _ in range(2):
        assert "already exists" in cli("batch", clip, "-o", "out", status=3).stderr
    assert Path("out/clip_mask.mkv").read_text() == "mine"


def test_names_stay_text_in_the_summary(clip):
    clip.rename("=1+1.mkv")
    cli("batch", ".", "-o", "out")
    row = read_rows("out/summary.csv")[0]
    assert (row["input"], row["masks"]) == ("'=1+1.mkv", "'=1+1_mask.mkv")


def writing(name):
    return list(Path("out").rglob(f".{name}_mask.mkv.*.part"))


def test_a_killed_worker_fails_its_input_alone():
    write_long_video("in/long.mkv", 1000)
    write_video("in/short.mkv", FRAMES)
    batch = start_cli("batch", "in", "-o", "out", "--jobs", 1)
    wait_until(lambda: writing("long"))
    next(child for child in psutil.Process(batch.pid).children() if child.children()).kill()
    batch.communicate(timeout=60)
    assert batch.returncode == 3
    assert statuses() == {"in/long.mkv": "failed", "in/short.mkv": "ok"}


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_stopped_batch_leaves_no_process_and_resumes(stop):
    write_long_video("in/long.mkv", 200)
    batch = start_cli("batch", "in", "-o", "out")
    wait_until(lambda: writing("long"))
    family = psutil.Process(batch.pid).children(recursive=True)
    getattr(batch, stop)()
    batch.communicate(timeout=30)
    assert all_ended(family)
    cli("batch", "in", "-o", "out")
    assert len(read_masks("out/long_mask.mkv")) == 4000 and not writing("long")


def test_a_hidden_input_is_found_and_whatever_is_left_out_is_named():
    for path in ("input.mp4", "cam1/a.mp4", "cam2/b.mp4", "cam2/face_mask.mp4", "gt/c.mp4", "used/d.mp4"):
        write_video(f"site/{path}", FRAMES[:4], "-c:v", "mpeg4")
    write_folder("site/img", FRAMES[:1], "floorplan.png")
    write_folder("site/frames", FRAMES[:4])
    write_folder("site/frames", FRAMES[:1], "logo.png")
    write_video("site/more/e.mkv", FRAMES[:4]).rename("site/more/e.dat")
    write_video(write_sequence("site/labelled") / "later/f.mkv", FRAMES[:4])
    cli("batch", "site/cam1", "-o", "site/used")
    messages = cli("batch", "site", "-o", "out").stderr
    done = [
        "input.mp4",
        "cam1/a.mp4",
        "cam2/b.mp4",
        "frames",
        "labelled",
        "labelled/later/f.mkv",
        "used/d.mp4",
    ]
    skipped = ["cam2/face_mask.mp4", "gt/c.mp4", "img/floorplan.png", "more/e.dat", "used/a_mask.mkv"]
    assert statuses() == {f"site/{n}": "ok" for n in done} | {f"site/{n}": "skipped" for n in skipped}
    assert all(name in messages for name in (*skipped, "logo.png"))
    assert "logo.png" in Path("out/summary.csv").read_text()


def test_each_method_gets_its_own_results_and_all_share_one_table():
    write_sequence("data/one")
    write_video("data/two.mkv", FRAMES)
    done = cli("batch", "data", "-o", "out", "-m", "mog2", "-m", "fch", "--set", "history=9")
    table = done.stdout
    assert "mog2: 2 inputs" in done.stderr and "fch: 2 inputs" in done.stderr
    assert np.array_equal(read_masks("out/fch/two_mask.mkv"), segment(bgseg.create("fch"), FRAMES))
    assert np.array_equal(read_masks("out/mog2/one"), segment(bgseg.create("mog2", history=9), FRAMES))
    rows = {row.pop("sequence"): row for row in read_rows("out/methods.csv")}
    assert rows["two"] == {"mog2": "ok", "fch": "ok"} and rows["mean"] == rows["one"]
    for method, f in rows["one"].items():
        assert float(f) == pytest.approx(bgseg.evaluate(f"out/{method}/one", "data/one")["f_measure"])
        assert f"{float(f):.4f}" in table


def test_each_input_gets_the_picture_of_its_paths_which_is_no_input():
    for number in (1, 2):
        write_walks(f"in/{number}.mkv", number, seconds=4)
    zone = ["--zone", "door=80,20,60,80"]
    cli("batch", "in", "-o", "in/out", "--paths", "--no-masks", *zone)
    cli("track", "in/2.mkv", "--paths", "alone.png", *zone)
    assert np.array_equal(cv2.imread("in/out/2_paths.png"), cv2.imread("alone.png"))
    Path("in/out/1_paths.png").unlink()
    again = cli("batch", "in", "-o", "in/out", "--paths", "--no-masks", *zone).stderr
    assert "2 inputs, of which 1 are already done" in again and Path("in/out/1_paths.png").exists()
    assert statuses("in/out") == {"in/1.mkv": "ok", "in/2.mkv": "ok"}
    assert "paths was True" in cli("batch", "in", "-o", "in/out", "--no-masks", *zone, status=1).stderr


def test_no_result_replaces_what_the_batch_reads():
    write_video("in/a.mkv", FRAMES)
    write_video("out/in/a_mask.mkv", FRAMES[:3])
    done = cli("batch", "in/a.mkv", "out/in/a_mask.mkv", "-o", "out", "--overwrite", status=3)
    assert "is an input" in done.stderr and len(read_masks("out/in/a_mask.mkv")) == 3
    cli("batch", "in", "-o", "r")
    cli("batch", "in", "-o", "r", "-c", "r/parameters.yaml")
    Path("r/parameters.yaml").write_text("hold: 5  # mine")
    assert (
        "is an input"
        in cli("batch", "in", "-o", "r", "-c", "r/parameters.yaml", "--overwrite", status=2).stderr
    )


def test_an_option_that_changes_nothing_is_named(clip):
    assert "--gap has no effect without --events" in cli("batch", clip, "-o", "out", "--gap", 1).stderr


def test_the_example_script():
    write_sequence("data/one")
    script = ["sh", ROOT / "examples/score_data_set.sh", "data", "results"]
    assert subprocess.check_output(script, env=with_bgseg_on_path()).count(b"mean of sequences") == 2
