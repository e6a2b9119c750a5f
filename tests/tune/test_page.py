"""`bgseg tune`, in a browser where there is one."""

import base64
import http.client
import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from tests.helpers import (
    NASTY,
    PARK,
    cli,
    moving_square,
    read_masks,
    start_cli,
    write_video,
)


@pytest.fixture
def tuner():
    os.symlink(PARK / "input.mp4", f"{NASTY}.mp4")
    with start_cli("tune", f"{NASTY}.mp4", stdout=subprocess.PIPE) as process:
        process.address = process.stdout.readline().decode().strip()
        yield process
        process.kill()


def test_the_server_answers_only_its_own_page(tuner):
    url = urlsplit(tuner.address)
    host = url.netloc

    def status(path="/", body=None, **headers):
        connection = http.client.HTTPConnection(host)
        connection.request(
            "POST" if body else "GET",
            f"{path}?{url.query}",
            body and json.dumps(body),
            {"Content-Type": "application/json", **headers},
        )
        return connection.getresponse().status

    assert {c.laddr.ip for c in psutil.Process(tuner.pid).net_connections()} == {"127.0.0.1"}
    assert (status(), status(Host="example.test"), status(Origin="http://example.test")) == (200, 403, 403)
    assert status("/static/tune.js") == status("/../pyproject.toml") == 404
    asked = {
        "method": "mog2",
        "values": {},
        "shapes": [],
        "tab": "1",
        "index": 10**6,
        "warmUp": 3,
        "view": "mask",
    }
    assert status("/preview", asked) == 200
    assert status("/preview", asked | {"shapes": [{"kind": "roi", "points": "mask.png"}]}) == 400
    assert "--port" in cli("tune", PARK, "--port", host.split(":")[1], status=1).stderr


def test_every_route_requires_the_token(tuner):
    url = urlsplit(tuner.address)
    assert re.fullmatch(r"token=[\w-]{43}", url.query)
    for method, path in (("GET", "/"), ("POST", "/settings"), ("POST", "/preview"), ("GET", "/absent")):
        for query in ("", "token=", "token=%C3%BC%FF", url.query[:-1], f"{url.query}0"):
            connection = http.client.HTTPConnection(url.netloc)
            connection.request(method, f"{path}?{query}")
            response = connection.getresponse()
            assert response.status == 403
            assert b"Open the full URL" in response.read()


def test_the_token_survives_a_reload_and_is_in_no_referer_or_cookie(page, tuner):
    requests = []
    page.on("requestfinished", lambda request: requests.append(request))
    assert page.goto(tuner.address.partition("?")[0]).status == 403
    for load_page in (lambda: page.goto(tuner.address), page.reload):
        requests.clear()
        load_page()
        expect(page.locator("#status")).to_contain_text("Frame")
        headers = [request.all_headers() for request in requests if request.method == "POST"]
        assert headers
        assert not any(header.get("referer") for header in headers)
    assert not page.context.cookies()


def test_a_restart_invalidates_the_token(page, tuner):
    page.goto(tuner.address)
    expect(page.locator("#status")).to_contain_text("Frame")
    tuner.kill()
    tuner.wait()
    with start_cli("tune", PARK, "--port", urlsplit(tuner.address).port, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            page.get_by_role("button", name="mask", exact=True).click()
            expect(page.locator("#error-any")).to_contain_text("The token is invalid")
        finally:
            process.kill()


def test_what_the_page_shows_is_what_run_gives(page, tuner):
    page.goto(tuner.address)
    expect(page.locator("#name")).to_have_text(f"{NASTY}.mp4")
    page.get_by_label("method").select_option("afabs-sugeno")
    page.get_by_label("TP", exact=True).fill("0,8")
    expect(page.locator("#error-TP")).to_contain_text("TP must be a number from 0 to 1")
    page.get_by_label("TP", exact=True).fill("0.8")
    page.get_by_role("button", name="Draw an exclusion").press("Enter")
    for key in ["Space", *["ArrowLeft"] * 12, "Space", *["ArrowUp"] * 8, "Space", "Enter"]:
        page.keyboard.press(key)
    page.get_by_role("button", name="mask", exact=True).click()
    page.get_by_role("slider", name="Frame").fill("140")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#status")).to_contain_text(re.compile(r"Frame (14[5-9]|1[5-9]\d|2\d\d)"))
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#command")).to_contain_text("160,120 64,120 64,56")

    number, start = re.findall(r"[Ff]rame (\d+)", page.locator("#status").inner_text())
    encoded = base64.b64decode(page.locator("#picture").get_attribute("src").split(",")[1])
    shown = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_GRAYSCALE)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download YAML").click()
    cli("run", PARK, "-c", download.value.path(), "--start", start, "--end", number, "-o", "a.mkv")
    command = page.locator("#command").inner_text()
    assert "--start" not in command
    cli(*shlex.split(command)[1:], "--start", start, "--end", number, "-o", "b.mkv")
    assert (
        shown.any()
        and np.array_equal(read_masks("a.mkv")[-1], shown)
        and np.array_equal(read_masks("b.mkv")[-1], shown)
    )


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("flask", ["tune"], "tune"),
        ("distributed", ["batch", "-o", "out", "--scheduler", "127.0.0.1:1"], "cluster"),
    ],
)
def test_a_missing_extra_is_named(module, arguments, extra):
    write_video("clip.mkv", moving_square(2)[0])
    Path("sitecustomize.py").write_text(f"import sys\nsys.modules[{module!r}] = None\n")
    assert (
        f'pip install ".[{extra}]"'
        in cli(*arguments, "clip.mkv", status=1, env={**os.environ, "PYTHONPATH": "."}).stderr
    )
