"""Earlier results go only when their replacement is complete, and only those of the same input."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import bgseg
from bgseg.batch.inputs import find_inputs
from bgseg.batch.local import run_locally
from bgseg.batch.request import BatchRequest
from bgseg.batch.result_store import ResultStore
from bgseg.pipeline.config import resolve
from tests.batch.helpers import write_unversioned_record
from tests.helpers import cli, read_masks, read_rows, walks, write_video, write_walks

FIRST_RECIPE = """
{"method": "adaptive", "sensitivity": 1.0, "hold": 120.0, "detail": 0.24, "cleanup": "none", "scale":
1.0, "roi": [], "exclude": [], "start": null, "end": "0:04", "fps": null, "masks": true, "tracks": false,
"objects": {"min_area": {"amount": 0.05, "is_percentage": true}, "max_area": {"amount": 100.0,
"is_percentage": true}, "patience": 2.0}, "events": {"min_length": 0.2, "gap": 1.0}, "clip_padding": 2.0,
"continuous": false, "version": "0.1.0", "region images": []}
"""


def batch(*arguments, **options):
    return cli("batch", *arguments, "-o", "out", "--events", **options).stderr


def starts():
    rows = read_rows("out/events.csv")
    assert all(Path("out", row["clip"]).is_file() for row in rows)
    return sorted(int(row["start_frame"]) for row in rows)


def contents():
    return {
        path: path.read_bytes()
        for path in Path("out").glob("**/*.*")
        if path.suffix in (".mkv", ".mp4", ".jpg")
    }


def test_a_batch_has_one_table_of_events():
    for name, starts in (("a", [2, 8]), ("b", []), ("c", [5])):
        write_video(f"in/{name}.mkv", [frame.image for frame in walks(*starts)], fps=10)
    for _ in range(2):
        printed = cli("batch", "in", "-o", "out", "--events", "--tracks").stdout
        rows = read_rows("out/events.csv")
        assert [(row["source"], row["start_frame"]) for row in rows] == [
            ("in/a.mkv", "21"),
            ("in/a.mkv", "81"),
            ("in/c.mkv", "51"),
        ]
        assert all(len(read_masks(Path("out", row["clip"]))) > 20 for row in rows)
        lines = [line.split() for line in printed.splitlines()[1:]]
        assert [line[1] for line in lines] == ["00:00:02.000", "00:00:08.000", "00:00:05.000"]
        assert [(line[0], line[-1]) for line in lines] == [(r["source"], f"out/{r['clip']}") for r in rows]
    listed = json.loads(cli("batch", "in", "-o", "out", "--events", "--tracks", "--json").stdout)["events"]
    assert [event["clip"] for event in listed] == [row["clip"] for row in rows]
    assert set(np.loadtxt("out/a_tracks.txt", delimiter=",")[:, 1]) == {1, 2}


def test_continuous_recordings_are_one_camera_and_resume():
    images = [frame.image for frame in walks(3, 13, seconds=20)]
    for part in range(3):
        write_video(f"in/{9 + part}.mkv", images[40 * part :][:40], fps=10)
    cli("batch", "in", "-o", "out", "--events", "--continuous")
    for part in (3, 4):
        write_video(f"in/{9 + part}.mkv", images[40 * part :][:40], fps=10)
    assert "3 are already done" in cli("batch", "in", "-o", "out", "--events", "--continuous").stderr
    model = bgseg.create(fps=10)
    model.prime(images[:40])
    masks = np.concatenate([read_masks(f"out/{9 + part}_mask.mkv") for part in range(5)])
    assert np.array_equal(masks, [model.apply(image) for image in images])
    first, second = read_rows("out/events.csv")
    assert [first[key] for key in ("source", "start_frame", "end_source", "end_frame")] == [
        "in/9.mkv",
        "31",
        "in/10.mkv",
        "11",
    ]
    assert len(read_masks(Path("out", first["clip"]))) == 61 and second["source"] == "in/12.mkv"


@pytest.mark.parametrize("second", ["cardB", "cardA"], ids=["another path", "the same path"])
def test_two_cards_with_one_file_name_are_both_kept(second):
    write_walks("cardA/MOV0001.mkv", 1, seconds=5)
    batch("cardA")
    before = contents()
    os.rename("cardA", "ejected")
    write_walks(f"{second}/MOV0001.mkv", 2, seconds=5)
    batch(second)
    assert contents().items() >= before.items() and len(contents()) == 6 and starts() == [11, 21]
    assert "1 are already done" in batch(second)


def test_a_folder_that_has_moved_is_known_again():
    write_walks("here/a.mkv", 1, seconds=5)
    batch("here")
    os.rename("here", "there")
    assert "1 are already done" in batch("there")
    assert [row["source"] for row in read_rows("out/events.csv")] == ["there/a.mkv"]


@pytest.mark.parametrize(
    ("share", "options"), [(0, []), (0, ["--overwrite", "--gap", "1"]), (0.3, [])], ids=str
)
def test_an_input_that_has_gone_bad_keeps_its_results(share, options):
    data = write_walks("in/a.mkv", 1, 7).read_bytes()
    batch("in")
    before = contents()
    Path("in/a.mkv").write_bytes(data[: int(share * len(data))])
    batch("in", *options, status=3)
    assert contents() == before and starts() == [11, 71]
    assert "earlier results are kept" in read_rows("out/summary.csv")[0]["message"]


def test_a_replacement_leaves_nothing_stale_and_touches_no_other_input():
    write_walks("in/a.mkv", 1, 7)
    write_walks("in/b.mkv", 2, seconds=5)
    batch("in")
    batch("in/a.mkv", "--gap", 5, "--overwrite")
    assert starts() == [11, 21] and len(contents()) == 6


@pytest.fixture
def recordings():
    """The first walk spans the first two of five files, and the second lies in the fourth."""
    images = [frame.image for frame in walks(3, 13, seconds=20)]
    return [write_video(f"later/{n}.mkv", images[40 * n :][:40], fps=10) for n in range(5)]


def record(*files):
    os.makedirs("in", exist_ok=True)
    for file in files:
        shutil.move(file, "in")
    return batch("in", "--continuous")


def test_a_camera_tells_of_each_recording_before_its_job_ends(recordings):
    order = BatchRequest(
        resolve("mog2", values={"continuous": True}), True, False, False, False, False, False
    )
    ledger, passed = ResultStore(Path("out"), order, False, []), []
    with ledger.opened():
        jobs = ledger.plan(find_inputs(["later"], Path("out"))[0])
        seen = [(record.status, len(passed)) for record in run_locally(jobs, 1, 1, passed.append)]
    assert passed == list("01234") and seen == [("ok", 5)] * 5


def test_a_recorder_may_delete_its_oldest_file(recordings):
    record(*recordings[:3])
    os.remove("in/0.mkv")
    assert "2 inputs, of which 2 are already done" in record()
    assert "2 are already done" in record(*recordings[3:])
    assert starts() == [11, 31]
    batch("in", "--continuous", "--overwrite")
    assert starts() == [11, 31]


@pytest.mark.parametrize("pattern", ["*.model", "*.state"])
def test_a_damaged_checkpoint_is_learnt_again(pattern, recordings):
    record(*recordings[:3])
    for checkpoint in Path("out/.bgseg").glob(pattern):
        checkpoint.write_bytes(checkpoint.read_bytes()[:-900])
    assert "damaged" in record(*recordings[3:]) and starts() == [11, 31]
    assert "5 are already done" in record()


def test_results_of_the_first_release_are_kept_and_added_to():
    video = write_walks("in/a.mkv", 1, seconds=5)
    batch("in", "--gap", 1, "--end", "0:04")
    (file,) = Path("out/.bgseg").glob("*.json")
    write_unversioned_record(file, omitted_keys=("sample", "holder", "recipe", "run"))
    Path("out/.bgseg/recipe").write_text(FIRST_RECIPE)
    before = contents()
    assert "(gap was 1.0, now 2.0)" in batch("in", "--end", "4s", status=1)
    shutil.copy(video, "in/b.mkv")
    assert "2 inputs, of which 1 are already done" in batch("in", "--gap", 1, "--end", "4s")
    assert contents().items() >= before.items() and starts() == [11, 11]
    assert [row["message"] for row in read_rows("out/summary.csv")] == ["made by bgseg 0.1.0", ""]
