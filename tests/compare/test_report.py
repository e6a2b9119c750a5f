"""`bgseg compare`, in a browser where there is one."""

import json
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from bgseg.compare.selection import Point, Worst
from tests.helpers import (
    NASTY,
    PARK,
    cli,
    ffmpeg,
    moving_square,
    start_cli,
    write_folder,
    write_long_video,
    write_sequence,
    write_video,
)


def report():
    return json.loads(re.search(r'application/json">(.*?)</script>', Path("report.html").read_text())[1])


def opened(page):
    page.goto(Path("report.html").absolute().as_uri())
    return page


def test_the_printed_command_reproduces_the_winner():
    write_sequence(NASTY)
    out = cli(
        "compare",
        NASTY,
        "-m",
        "afabs-choquet",
        "-m",
        "knn",
        "--vary",
        "TP=0.5,0.8",
        "--set",
        "r=3",
        "--start",
        2,
    ).stdout
    best = next(line for line in out.splitlines() if line.endswith("best"))
    assert best.startswith("afabs-choquet TP=0.8") or best.startswith("knn")
    for _ in range(2):
        assert re.search(r" (\d\.\d{4}) ", best)[1] in cli(*shlex.split(out.splitlines()[-1])[1:]).stdout
    assert "did you mean" in cli("compare", NASTY, "--vary", "hould=1,2", "-o", "x.html", status=2).stderr


def test_a_long_report_stays_small():
    write_long_video("long.mkv", 150)
    cli("compare", "long.mkv", "-m", "mog2", "-m", "fch")
    data = report()["inputs"][0]
    assert data["frames"] == 3000 and 80 <= len(data["snapshots"]) <= 160 and len(data["share"]["x"]) <= 400
    assert data["snapshots"][-1]["number"] > 2900


def test_the_report_in_a_browser(page):
    write_sequence(NASTY)
    cli("compare", NASTY, "--vary", "sensitivity=0.25,1")
    page.goto(Path("report.html").absolute().as_uri())
    for text in (NASTY, "F-measure against sensitivity", "Errors, % of the frame", "Worst frames"):
        expect(page.get_by_role("heading", name=text)).to_be_visible()
    assert page.locator("td.best").count() >= 6
    page.get_by_role("slider").press("ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("frame 12")


def test_a_folder_is_compared_whole_with_or_without_ground_truth():
    write_sequence("data/labelled")
    write_video("data/plain.mkv", moving_square(7)[0])
    assert "on 27 frames" in cli("compare", "data", "-m", "mog2").stderr
    scope = " ".join(report()["scope"])
    assert (
        "mean of data/labelled." in scope and "No ground truth, so only in the speed: data/plain.mkv" in scope
    )


def test_every_combination_is_swept_and_methods_are_what_they_say():
    write_sequence("d/a"), write_sequence("d/b", 1)
    out = cli(
        "compare", "d", "--vary", "method=mog2,fch", "--vary", "scale=1,0.5", "--vary", "history=9,99"
    ).stdout
    labels = [candidate["label"] for candidate in report()["candidates"]]
    assert labels[1::2] == ["mog2 scale=1 history=99", "mog2 scale=0.5 history=99", "fch scale=0.5"]
    assert f"{report()['table']['rows'][4][0]:.4f}" in cli("batch", "d", "-o", "o", "-m", "fch").stdout
    for _ in range(2):
        assert f"{report()['table']['best'][0]:.4f}" in cli(*shlex.split(out.splitlines()[-1])[1:]).stdout
    assert "set twice" in cli("compare", "d", "--vary", "hold=1", "--vary", "hold=2", status=2).stderr


def test_a_late_fault_costs_only_its_input_and_leaves_no_winner(page):
    write_sequence("d/a"), write_sequence("d/b"), write_sequence("d/c")
    write_folder("d/b/input", [np.zeros((9, 9, 3), np.uint8)], numbers=[15])
    Path("d/c/input/in000020.png").write_bytes(b"")
    assert "best" not in cli("compare", "d", "-m", "mog2", "-m", "fch", status=3).stdout
    assert [entry["frames"] for entry in report()["inputs"]] == [20, 14, 19]
    expect(opened(page).get_by_role("alert")).to_contain_text(
        re.compile("incomplete.*d/b: failed after 14.*d/c: ")
    )
    assert "★" not in page.locator("body").inner_text()


def test_a_report_that_was_stopped_says_so():
    data = ffmpeg("-i", write_long_video("long.mkv", 100), "-c", "copy", "-f", "matroska", "-")
    with start_cli("compare", "-", "-m", "mog2", stdin=subprocess.PIPE) as process:
        process.stdin.write(data)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert "Ctrl-C" in report()["faults"][0]


@given(st.lists(st.integers(0, 30), max_size=150))
def test_the_worst_frames_are_the_worst_that_lie_a_second_apart(errors):
    worst, expected = Worst(0), []
    for index, wrong in enumerate(errors):
        if worst.wants(point := Point(index, index / 10, [0], [wrong])):
            worst.add(point, None)
    for index in sorted(range(len(errors)), key=lambda index: -errors[index]):
        expected += [index] * bool(errors[index] and all(abs(index - other) >= 10 for other in expected))
    assert [point.number for point, _ in worst.frames()] == expected[:3]


def test_worst_frames_and_charts_lead_to_the_viewer(page):
    shutil.copytree(PARK, "two  spaces")
    cli("compare", "two  spaces", "-m", "knn", "-m", "fch", "--exclude", "0,0,9,9")
    expect(opened(page).get_by_role("heading", name="The best is")).to_be_visible()
    assert "'two  spaces'" in page.locator("code").inner_text()
    for text in ("Left out: 0,0,9,9", "The viewer skips frames", "Span: from the start"):
        expect(page.get_by_text(text)).to_be_visible()
    assert page.locator(".worst").count() == 6
    for frame in page.locator(".worst").all():
        frame.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(re.search(r"frame \d+,", frame.inner_text())[0])

    chart = page.get_by_role("group", name="Foreground, % of the frame")
    chart.hover(position={"x": 150, "y": 80})
    tip = chart.get_by_role("tooltip").inner_text()
    assert re.fullmatch(r"frame \d+\nknn: [\d.]+\nfch: [\d.]+", tip)
    chart.click(position={"x": 150, "y": 80})
    expect(page.get_by_role("status")).to_contain_text(f"{tip.splitlines()[0]},")
    chart.press("End"), chart.press("Enter")
    expect(page.get_by_role("status")).to_contain_text(
        f"frame {report()['inputs'][0]['snapshots'][-1]['number']},"
    )

    assert max(float(tick) for tick in chart.locator("text[text-anchor=end]").all_text_contents()) < 30
    page.get_by_role("button", name="knn", exact=True).first.click()
    assert [bool(line.get_attribute("points")) for line in chart.locator("polyline").all()] == [False, True]


def test_a_lone_label_keeps_its_number_and_its_colour_key(page):
    frames, truth = moving_square(900)
    write_video("s/input.mkv", frames)
    write_folder("s/groundtruth", [truth[866]], "gt{:06d}.png", [867])
    cli("compare", "s", "-m", "mog2")
    assert report()["inputs"][0]["errors"]["x"] == [867]
    expect(opened(page).get_by_role("status")).to_contain_text("frame 867,")
    expect(page.get_by_text("false alarm")).to_be_visible()


def test_labels_of_sweeps_are_readable_on_a_phone(page):
    write_sequence("s")
    steps = "cleanup=none;median:5,open:3,fill;close:7,fill;open:3,close:5,min-area:40;median:3"
    for sweep in (steps, f"history={','.join(map(str, range(100, 3300, 100)))}"):
        cli("compare", "s", "-m", "mog2", "--vary", sweep, "--overwrite")
        texts = opened(page).get_by_role("group", name="F-measure against").locator("text")
        expect(texts.first).to_be_visible()
        boxes = [text.bounding_box() for text in texts.all()]
        assert min(box["height"] for box in boxes) >= 11
        for index, a in enumerate(boxes):
            for b in boxes[:index]:
                assert any(
                    a[x] + a[w] <= b[x] or b[x] + b[w] <= a[x] for x, w in (("x", "width"), ("y", "height"))
                )
