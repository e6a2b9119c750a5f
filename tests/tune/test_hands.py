"""The tuning page, worked as a hand does."""

import base64
import contextlib
import re
import shlex
import subprocess
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from bgseg.core.frame_range import InputConfig
from bgseg.media import open_source
from bgseg.pipeline.config import resolve
from bgseg.pipeline.results import RequestedOutputs
from bgseg.tune.frames import Frames
from bgseg.tune.preview import Preview
from tests.helpers import PARK, cli, read_masks, start_cli

VIDEO = str(PARK / "input.mp4")


@pytest.fixture
def tune(page):
    with contextlib.ExitStack() as stack:

        def start(*options):
            process = stack.enter_context(start_cli("tune", VIDEO, *options, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            page.set_viewport_size({"width": 1280, "height": 800})
            page.goto(process.stdout.readline().decode().strip())
            return settled(page)

        yield start
        page.set_viewport_size({"width": 360, "height": 700})


def settled(page):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#error-any")).to_be_empty()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go(page, x, y, **options):
    box = page.locator("#stage").bounding_box()
    place = box["x"] + (x + 0.5) * box["width"] / 320, box["y"] + (y + 0.5) * box["height"] / 240
    page.mouse.move(*place, **options)
    return place


def shaky_click(page, x, y):
    left, top = go(page, x, y, steps=2)
    page.mouse.down()
    page.mouse.move(left + 1, top)
    page.mouse.up()


def drag(page, start, end):
    go(page, *start)
    page.mouse.down()
    go(page, *end, steps=4)
    page.mouse.up()


def shows(page, text, is_there=True):
    command = expect(page.locator("#command"))
    (command.to_contain_text if is_there else command.not_to_contain_text)(text, timeout=9000)


def test_shapes_are_drawn_corrected_and_kept_over_a_reload(tune):
    page = tune("-m", "mog2")
    button(page, "Draw a region").click()
    shaky_click(page, 20, 30)
    shaky_click(page, 200, 40)
    page.mouse.dblclick(*go(page, 100, 200))
    shows(page, "--roi=20,30 200,40 100,200")

    button(page, "Draw an exclusion").click()
    shaky_click(page, 250, 10)
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_contain_text("at least two corners")
    shaky_click(page, 260, 100)
    button(page, "Undo").click()  # only that corner
    shaky_click(page, 299, 59)
    page.keyboard.press("Enter")
    shows(page, "100,200' --exclude=250,10,50,50")

    drag(page, (200, 40), (220, 60))
    shows(page, "20,30 220,60 100,200")
    drag(page, (100, 100), (110, 100))
    shows(page, "30,30 230,60 110,200")
    button(page, "region 1").press("Enter")
    for key in ("Space", "ArrowDown", "Shift+ArrowRight"):
        page.keyboard.press(key)
    shows(page, "40,31 230,60 110,200")
    page.keyboard.press("Delete")
    shows(page, "--roi", False)
    page.keyboard.press("Control+z")
    page.get_by_label("history", exact=True).fill("77")
    button(page, "mask").click()
    shows(page, "history=77")
    before = settled(page).locator("#command").inner_text(), page.locator("#picture").get_attribute("src")
    page.reload()
    shows(settled(page), before[0])
    assert "40,31" in before[0] and page.locator("#picture").get_attribute("src") == before[1]


def test_settings_are_handed_over_at_once_while_the_picture_says_that_it_is_old(tune):
    page = tune("-m", "mog2")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.route("**/preview*", lambda _: None)  # it never answers
    page.get_by_label("method").select_option("fch")
    page.get_by_label("scale", exact=True).fill("0.5")
    with page.expect_download() as download:
        button(page, "Download YAML").click()
    recipe = resolve(config=download.value.path())
    assert (recipe.method, recipe.shaping.scale, recipe.reading.start) == ("fch", 0.5, None)
    button(page, "Copy the command").click()
    expect(page.locator("#copied")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()").endswith("input.mp4 -m fch --scale 0.5")
    expect(page.get_by_text("Working...")).to_be_visible()


def test_what_a_file_gives_is_shown_kept_and_can_go(tune):
    cv2.imwrite("left.png", (np.indices((240, 320))[1] < 200) * np.uint8(255))
    Path("p.yaml").write_text(
        'method: mog2\nroi: left.png\nexclude: ["0,0,320,1"]\nscale: 0.5\ncleanup: open:3'
    )
    page = tune("-c", "p.yaml")
    expect(page.locator("#shapes .stencil")).to_be_visible()
    page.get_by_label("method").select_option("knn")
    shows(page, re.compile("knn --cleanup open:3 --scale 0.5 --roi=.*left.png --exclude=0,0,320,1"))
    button(page, "region left.png").click()
    button(page, "Delete").click()
    shows(page, "--roi", False)

    button(page, "mask").click()
    button(settled(page), "Play").click()
    expect(page.locator("#status")).to_contain_text(re.compile(r"Frame (11[5-9]|1[2-9]\d|2\d\d)"))
    button(page, "Pause").click()
    number, start = re.findall(r"[Ff]rame (\d+)", settled(page).locator("#status").inner_text())
    encoded = base64.b64decode(page.locator("#picture").get_attribute("src").split(",")[1])
    cli(*shlex.split(page.locator("#command").inner_text())[1:], "--start", start, "--end", number, "-o", "m")
    assert np.array_equal(read_masks("m")[-1], cv2.imdecode(np.frombuffer(encoded, np.uint8), 0))

    button(page, "Step back").click()
    expect(page.locator("#status")).to_have_text(
        re.compile(rf"Frame {int(number) - 1},.* at frame {start}\.")
    )


def test_the_picture_stays_in_sight_and_sliders_are_fine(tune):
    page = tune("-m", "afabs-choquet")
    page.get_by_label("alpha_w", exact=True).fill("0.005")
    page.get_by_label("alpha_w slider").press("ArrowRight")
    assert 0.005 < float(page.get_by_label("alpha_w", exact=True).input_value()) < 0.006
    button(page, "Copy the command").scroll_into_view_if_needed()
    expect(page.locator("#stage")).to_be_in_viewport(ratio=1)


def test_tracks_lines_zones_and_events_are_those_of_the_commands(tune):
    page = tune()
    button(page, "Draw a line").click()
    shaky_click(page, 160, 5)
    shaky_click(page, 160, 235)
    page.get_by_label("Name of the line or zone").fill("<b>path")
    button(page, "Draw a zone").click()
    drag(page, (0, 100), (60, 200))
    button(page, "Scan the whole input").click()
    expect(page.locator("#found")).to_contain_text(
        "3 tracks since frame 1.<b>path: 2 left, 1 rightzone1: 1 inside"
    )
    words = shlex.split(page.locator("#command").inner_text())
    assert words[1] == "track" and cli(*words[1:]).stdout.split()[-4:] == ["2", "<b>path", "right", "1"]

    page.get_by_label("min_area", exact=True).fill("4%")
    expect(page.locator("#found")).to_contain_text("0 tracks since")
    page.get_by_label("min_area", exact=True).fill("0.2%")
    page.get_by_label("linger", exact=True).fill("0")
    event = page.locator("#found").get_by_role("button")
    expect(event).to_have_count(1)
    row = cli(*shlex.split(page.locator("#command").inner_text())[1:]).stdout.splitlines()[1].split()
    event.click()
    expect(page.locator("#status")).to_contain_text(f"Frame {row[4]},")


def test_two_tabs_do_not_cancel_each_other():
    preview, reached = Preview(Frames(open_source(VIDEO, InputConfig())), 1), []

    def look(tab, method):
        with preview.at(tab, resolve(method), RequestedOutputs.MASKS, 200, 200) as (_, index):
            reached.append(index)

    tabs = [threading.Thread(target=look, args=pair) for pair in (("a", "mog2"), ("b", "knn"))]
    for tab in tabs:
        tab.start()
    for tab in tabs:
        tab.join()
    assert reached == [200, 200]
