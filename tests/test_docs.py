"""The docs' commands run as written, and give what is shown. `console` blocks need a server or a camera."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import bgseg
from bgseg.cli import cli as commands
from tests.helpers import PARK, ROOT, cli, iou, read_masks, read_rows, with_bgseg_on_path
from tests.manual import PAGES, agrees, blocks_of, steps_of


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def finds_the_park(masks):
    assert iou(read_masks(masks), read_masks(PARK / "groundtruth.mkv")) > 0.8


def lists_the_park_event(printed):
    (event,) = read_rows("events.csv")
    assert int(event["start_frame"]) < 40 and int(event["end_frame"]) > 240
    assert len(read_masks(event["clip"])) == len(read_masks("why.mp4")) == 250
    assert printed.splitlines()[1].split()[4:6] == [event["start_frame"], event["end_frame"]]


# For a block that shows no output and asserts nothing itself. Each gets what the block printed.
UNSHOWN = {"README.md": lambda _: finds_the_park("out/mask.mkv"), "docs/events.md": lists_the_park_event}


def run(language, code):
    shell = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    done = subprocess.run([*shell, code], capture_output=True, text=True, env=with_bgseg_on_path())
    assert done.returncode == 0 and "Traceback" not in done.stderr, f"{code}\n{done.stderr}"
    return done.stdout


def holds_something(file):
    """A picture or a video must open in another tool, and not be blank throughout."""
    if file.suffix in (".png", ".jpg"):
        return cv2.imread(str(file)).std() > 0 or re.fullmatch(r"bin\d+", file.stem)
    if file.suffix in (".mkv", ".mp4", ".y4m"):
        return read_masks(file).std() > 0
    if file.suffix in (".csv", ".json"):
        return read_rows(file) if file.suffix == ".csv" else json.loads(file.read_bytes())
    return file.stat().st_size


def written():
    return {f for f in Path().rglob("*") if f.is_file() and not {".bgseg", "__pycache__"} & set(f.parts)}


@pytest.fixture
def clone():
    for folder in ("examples", "benchmarks"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.mark.parametrize("page", list(filter(steps_of, PAGES)), ids=name_of)
def test_a_page_gives_what_it_shows(page, clone):
    """Its blocks run in order in one folder, as a reader's would."""
    before = written()
    for language, code, shown in steps_of(page):
        printed = run(language, code)
        if shown is not None:
            assert agrees(shown, printed), f"{code}\nprints\n\n{printed}\nbut the page shows\n\n{shown}"
        elif not re.search(r"^assert ", code, re.MULTILINE):
            assert name_of(page) in UNSHOWN, f"{code}\nneeds a `text` block with its output, or an assertion"
            UNSHOWN[name_of(page)](printed)
    assert not [file for file in written() - before if not holds_something(file)]


@pytest.mark.parametrize(
    ("real", "is_alike"),
    [
        ("a1.mp4   0.905,3,99,00:01:00.100 812.5", True),
        ("a2.mp4 0.9,3,100,00:00:59.900 1", False),
        ("a1.mp4 0.87,3,100,00:00:59.900 1", False),
        ("a1.mp4 0.9,4,100,00:00:59.900 1", False),
        ("a1.mp4 0.9,3,104,00:00:59.900 1", False),
        ("a1.mp4 0.9,3,100,00:01:00.900 1", False),
        ("a1.mp4 0.9,3,100,00:00:59.900 failed", False),
        ("a1.mp4 0.9,3,,100,00:00:59.900 1", False),
        ("a1.mp4 0.9,3,100,00:00:59.900 1\nmore", False),
        ("", False),
    ],
)
def test_only_small_differences_in_numbers_pass(real, is_alike):
    assert agrees("a1.mp4 0.9,3,100,00:00:59.900 ...", real) == is_alike


@pytest.mark.parametrize(
    "line",
    [
        line
        for page in PAGES
        for language, code in blocks_of(page)
        if language == "console"
        for line in re.findall(r"^\$ bgseg (.*)", code, re.MULTILINE)
    ],
)
def test_a_command_that_cannot_be_run_has_real_options(line):
    name, *words = shlex.split(line, comments=True)
    assert not commands.commands[name].make_context(name, words).args


def test_the_example_clip_is_what_its_script_draws():
    subprocess.run([sys.executable, ROOT / "examples/make_clip.py", "park"], check=True)
    assert iou(read_masks("park/groundtruth.mkv"), read_masks(PARK / "groundtruth.mkv")) > 0.99
    drawn, kept = (np.int16([frame.image for frame in bgseg.read(folder)]) for folder in ("park", PARK))
    assert abs(drawn - kept).mean() < 3


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], link


@pytest.mark.parametrize("name", commands.commands)
def test_help_has_an_example(name):
    assert re.search(rf"Example:\n +bgseg {name} ", cli(name, "--help").stdout)
