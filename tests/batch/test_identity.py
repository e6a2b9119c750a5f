"""A batch identifies its inputs by content, so it neither loses nor duplicates results."""

import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bgseg.batch.content import Content
from tests.batch.helpers import read_outputs, run_batch, write_unversioned_record
from tests.helpers import (
    cli,
    ffmpeg,
    moving_square,
    names,
    read_rows,
    write_folder,
    write_sequence,
    write_walks,
)


def read_events():
    return [(row["source"], int(row["start_frame"])) for row in read_rows("out/events.csv")]


def create_content(directory, data, file_count):
    """Return a `Content` of `data`, which is split over `file_count` files."""
    parts = np.array_split(np.frombuffer(data, np.uint8), file_count)
    paths = [Path(tempfile.mkdtemp(dir=directory), "part") for _ in parts]
    for path, part in zip(paths, parts, strict=True):
        path.write_bytes(part.tobytes())
    return Content(paths)


@given(st.integers(4000, 300_000), st.floats(0.3, 0.99), st.integers(1, 3))
def test_content_recognizes_growth_and_truncation_but_no_other_change(size, fraction, file_count):
    data = np.random.default_rng(size).bytes(size)
    prefix = data[: round(size * fraction)]
    modified = bytearray(data)
    modified[len(prefix) - 1] ^= 1
    with tempfile.TemporaryDirectory() as directory:
        whole, part, other = (create_content(directory, d, file_count) for d in (data, prefix, modified))
        assert create_content(directory, data, 1).equals(size, whole.compute_digests())
        assert whole.extends(part.size, part.compute_digests())
        assert part.is_prefix_of(size, whole.compute_digests())
        assert not other.equals(size, whole.compute_digests())
        assert not other.extends(part.size, part.compute_digests())


@pytest.mark.parametrize("seconds", [4, 5, 6], ids=["shorter", "same length", "longer"])
def test_another_file_at_the_same_path_keeps_both_results(seconds):
    video = write_walks("card/IMAG0001.mkv", 1, seconds=5)
    first_content = video.read_bytes()
    timestamps = video.stat()
    run_batch("card")
    outputs = read_outputs()
    video.write_bytes(write_walks("other.mkv", 2, seconds=seconds).read_bytes())
    os.utime(video, ns=(timestamps.st_atime_ns, timestamps.st_mtime_ns))
    run_batch("card")
    assert read_outputs().items() > outputs.items()
    assert read_events() == [("card/IMAG0001.mkv", 11), ("card/IMAG0001.mkv", 21)]
    video.write_bytes(first_content)
    assert "1 are already done" in run_batch("card")


def test_a_recording_that_grows_and_gets_its_final_header_replaces_its_results():
    finished = write_walks("finished.mkv", 1, 7).read_bytes()
    unfinished = bytearray(finished[: len(finished) // 2])
    duration_offset = unfinished.index(b"\x44\x89\x88") + 3
    unfinished[duration_offset : duration_offset + 8] = bytes(8)
    os.mkdir("in")
    Path("in/a.mkv").write_bytes(unfinished)
    run_batch("in", status=3)
    Path("in/a.mkv").write_bytes(finished)
    run_batch("in")
    assert read_events() == [("in/a.mkv", 11), ("in/a.mkv", 71)]


@pytest.mark.parametrize("is_unversioned", [False, True], ids=["current", "0.2"])
@pytest.mark.parametrize("destination", [".", "restored"])
def test_inputs_restored_from_a_tar_archive_are_done(destination, is_unversioned, monkeypatch):
    write_walks("in/a.mkv", 1, seconds=5)
    run_batch("in")
    if is_unversioned:
        write_unversioned_record(next(Path("out/.bgseg").glob("*.json")))
    with tarfile.open("backup.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add("in")
        archive.add("out")
    shutil.rmtree("out")
    shutil.unpack_archive("backup.tar", destination)
    monkeypatch.chdir(destination)
    assert "1 are already done" in run_batch("in")
    assert read_events() == [("in/a.mkv", 11)]


def test_a_renamed_input_is_done_and_its_rows_get_the_new_name():
    write_walks("in/a.mkv", 1, seconds=5)
    run_batch("in")
    os.rename("in/a.mkv", "in/fox.mkv")
    assert "1 are already done" in run_batch("in")
    (row,) = read_rows("out/events.csv")
    assert (row["source"], row["end_source"]) == ("in/fox.mkv", "in/fox.mkv")


def test_a_truncated_copy_that_decodes_without_errors_replaces_nothing():
    y4m = ffmpeg("-i", write_walks("n.mkv", 1, 7), "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-")
    Path("a.y4m").write_bytes(y4m)
    run_batch("a.y4m")
    Path("a.y4m").write_bytes(y4m[: y4m.index(b"FRAME\n", len(y4m) // 2)])
    assert "truncated" in run_batch("a.y4m", status=3)
    assert read_events() == [("a.y4m", 11), ("a.y4m", 71)]


def test_an_image_directory_replaces_its_results_only_when_it_has_grown():
    frames = moving_square()[0]
    write_folder("in/site", frames[:9], "{}.png")
    cli("batch", "in", "-o", "out")
    write_folder("in/site", frames, "{}.png")
    cli("batch", "in", "-o", "out")
    write_folder("in/site", frames[:1] + moving_square(seed=5)[0], "{}.png")
    cli("batch", "in", "-o", "out")
    counts = {row["masks"]: len(names(f"out/{row['masks']}")) for row in read_rows("out/summary.csv")}
    assert counts == {"site": 20, "site-2": 21}


def test_edited_ground_truth_is_scored_again():
    write_sequence("in/one")
    cli("batch", "in", "-o", "out")
    write_folder("in/one/groundtruth", [255 - mask for mask in moving_square()[1]], "gt{:06d}.png")
    cli("batch", "in", "-o", "out")
    (row,) = read_rows("out/summary.csv")
    assert float(row["f_measure"]) < 0.1


@pytest.mark.parametrize(
    "content", [b"", b'{"name": "a", "inp', b"[]", b'{"format": 99}', b'{"name": 1, "input": "", "path": ""}']
)
def test_a_record_that_cannot_be_parsed_is_reported_and_keeps_its_results(content):
    write_walks("in/a.mkv", 1, seconds=5)
    run_batch("in")
    outputs = read_outputs()
    (record,) = Path("out/.bgseg").glob("*.json")
    record.write_bytes(content)
    os.rename("in/a.mkv", "ejected.mkv")
    write_walks("in/b.mkv", 2, seconds=5)
    assert f"{record.name}: batch record cannot be parsed" in run_batch("in")
    assert read_events() == [("in/a.mkv", 11), ("in/b.mkv", 21)]
    assert [row["input"] for row in read_rows("out/summary.csv")] == ["in/a.mkv", "in/b.mkv"]
    os.rename("ejected.mkv", "in/a.mkv")
    run_batch("in")
    assert read_events() == [("in/a.mkv", 11), ("in/b.mkv", 21)]
    assert read_outputs().items() > outputs.items()


@pytest.mark.parametrize("is_name_reused", [False, True])
def test_a_recording_that_grows_and_is_renamed_replaces_its_results(is_name_reused):
    finished = write_walks("finished.mkv", 1, 7).read_bytes()
    os.mkdir("in")
    Path("in/current.mkv").write_bytes(finished[: len(finished) // 2])
    run_batch("in", status=3)
    os.remove("in/current.mkv")
    Path("in/0900.mkv").write_bytes(finished)
    expected = [("in/0900.mkv", 11), ("in/0900.mkv", 71)]
    if is_name_reused:
        write_walks("in/current.mkv", 2, seconds=5)
        expected.append(("in/current.mkv", 21))
    run_batch("in")
    assert read_events() == expected


def test_a_longer_copy_of_an_input_that_still_exists_keeps_both_results():
    finished = write_walks("finished.mkv", 1, 7).read_bytes()
    Path("part.mkv").write_bytes(finished[: len(finished) // 2])
    run_batch("part.mkv", status=3)
    run_batch("finished.mkv")
    assert read_events() == [("finished.mkv", 11), ("finished.mkv", 71), ("part.mkv", 11)]
