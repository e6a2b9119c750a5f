"""Nothing that a command reads is one of its outputs, however the paths are spelt."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bgseg.core import paths
from bgseg.core.files import partial_path, remove_partials
from tests.helpers import cli, moving_square, names, read_masks, write_folder, write_sequence, write_video

FRAMES, TRUTH = moving_square()


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run clip.mkv -o out/../clip.mkv", "is an input"),
        ("run clip.mkv -o a/b/../../clip.mkv --overwrite", "is an input"),
        ("run clip.mkv --stats dangling.csv -o absent/m.mkv --overwrite", "is an input"),
        ("run clip.mkv --stats nodir/../keep.csv", "already exists"),
        ("run clip.mkv -o nodir/../masks", "already holds results"),
        ("run s -o nodir/../s/input --overwrite", "is an input"),
        ("run s --stats frame.csv --overwrite", "is an input"),
        ("run clip.mkv -o masks --roi masks/bin000009.png --overwrite", "is an input"),
        ("run clip.mkv --truth s --stats s/temporalROI.txt --overwrite", "is an input"),
        ("run clip.mkv -o x --stats x", "two outputs"),
        ("run clip.mkv -o x --background x/bin000001.png", "two outputs"),
        ("run - -o clip.mkv --overwrite", "is an input"),
        ("evaluate masks park --csv park/groundtruth.mkv --overwrite", "is an input"),
        ("evaluate masks s --per-frame masks/bin000001.png --overwrite", "is an input"),
        ("evaluate . . --csv s/groundtruth/gt000001.png --overwrite", "is an input"),
        ("events clip.mkv -c keep.csv -o nodir/../keep.csv --overwrite", "is an input"),
        ("track clip.mkv --overlay nodir/../clip.mkv", "is an input"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(line, cause, clip):
    write_sequence("s")
    write_folder("s", TRUTH, "bin{:06d}.png")
    write_folder("masks", TRUTH, "bin{:06d}.png")
    write_video("park/groundtruth.mkv", TRUTH)
    Path("keep.csv").write_text("hold: 5")
    Path("s/temporalROI.txt").write_text("1 20")
    os.link("s/input/in000003.png", "frame.csv")
    os.symlink("absent/../clip.mkv", "dangling.csv")
    before = everything()
    with clip.open() as stdin:
        assert cause in cli(*line.split(), status=1 if "already" in cause else 2, stdin=stdin).stderr
    assert everything() == before


def test_a_loaded_model_is_replaced_only_by_its_successor(clip):
    cli("run", clip, "--save-model", "m")
    first = Path("m").read_bytes()
    assert (
        "is an input" in cli("run", clip, "--load-model", "m", "--stats", "m", "--overwrite", status=2).stderr
    )
    assert Path("m").read_bytes() == first
    cli("run", clip, "--load-model", "m", "--save-model", "m", "--overwrite")
    assert Path("m").read_bytes() != first


def test_the_folder_above_a_link_is_the_one_above_its_target():
    os.makedirs("disk/day1")
    os.symlink("disk/day1", "latest")
    write_video("disk/cam.mkv", FRAMES[:7])
    write_video("cam.mkv", FRAMES[:3])
    cli("run", "latest/../cam.mkv", "-o", "latest/../mask.mkv", "-o", "absent/../masks")
    cli("batch", "latest/../cam.mkv", "-o", "latest/../results")
    assert [len(read_masks(p)) for p in ("disk/mask.mkv", "masks", "disk/results/cam_mask.mkv")] == [7] * 3
    assert names() == ["cam.mkv", "disk", "latest", "masks"]


@given(st.lists(st.sampled_from(["..", "link", "a", "b", "absent"]), min_size=1, max_size=6))
def test_a_direct_path_leads_to_the_same_place(parts):
    os.makedirs("a/b", exist_ok=True)
    if not os.path.lexists("link"):
        os.symlink("a/b", "link")
    path = Path(*parts)
    assert paths.real(paths.direct(path)) == paths.real(paths.absolute(path)) == paths.real(path)
    assert ".." not in paths.absolute(path).parts


@pytest.mark.parametrize("half", ["Driveway-Camera-Garage_2024-05-01_1920x1080", "é" * 60])
def test_long_names_have_partial_files_of_their_own(half):
    ours, theirs = (Path(f"{half}{digit}{half}.mkv") for digit in "12")
    (kept := partial_path(theirs)).touch()
    partial_path(ours).touch()
    remove_partials(ours)
    assert names() == [kept.name]
