import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from tests.helpers import moving_square, write_folder, write_video

# Compiled code is shared by all the tests, and stays out of the user's own cache.
os.environ.setdefault("BGSEG_CACHE_DIR", str(Path(__file__).parent.parent / ".pytest_cache" / "kernels"))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clip():
    return write_video("clip.mkv", moving_square()[0])


@pytest.fixture
def folder():
    return write_folder("frames", moving_square()[0])


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the pages are not tested, since there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, trouble = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.on("request", lambda r: re.match(r"(data|file):|http://127.0.0.1", r.url) or trouble.append(r))
        expect.set_options(timeout=90_000)
        yield page
        assert not trouble
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        browser.close()
