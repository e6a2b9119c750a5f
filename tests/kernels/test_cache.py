"""The cache of compiled code."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import (
    ROOT,
    cli,
    read_masks,
    start_cli,
)

QUICK = ("-m", "fch", "--overwrite")  # the method that compiles soonest


def test_a_read_only_install_with_no_home(clip):
    shutil.copytree(ROOT / "bgseg", "site/bgseg", ignore=shutil.ignore_patterns("__pycache__"))
    before = sorted(Path("site").rglob("*"))
    environment = {"HOME": "/dev/null", "PYTHONPATH": "site", "PYTHONDONTWRITEBYTECODE": "1"}
    assert "compiling" in cli("run", clip, *QUICK, env=environment).stderr
    assert len(read_masks("clip_mask.mkv")) == 20 and sorted(Path("site").rglob("*")) == before


def test_two_first_runs_at_once_and_a_damaged_cache(clip, monkeypatch):
    monkeypatch.setenv("BGSEG_CACHE_DIR", "cache")
    runs = [start_cli("run", clip, *QUICK, "-o", f"{name}.mkv") for name in "ab"]
    assert [run.communicate(timeout=120) and run.returncode for run in runs] == [0, 0]
    assert "compiling" not in cli("run", clip, *QUICK).stderr
    for file in Path("cache").iterdir():
        file.write_bytes(file.read_bytes()[:-99] + bytes(99))
    assert "compiling" in cli("run", clip, *QUICK).stderr
    assert (read_masks("a.mkv") == read_masks("clip_mask.mkv")).all()
    assert "compiling" not in cli("run", clip, *QUICK).stderr


def test_a_change_in_any_source_file_is_noticed(clip):
    shutil.copytree(ROOT / "bgseg", "site/bgseg", ignore=shutil.ignore_patterns("__pycache__"))
    environment = {"PYTHONPATH": "site", "BGSEG_CACHE_DIR": "cache"}
    cli("run", clip, *QUICK, env=environment)
    assert "compiling" not in cli("run", clip, *QUICK, env=environment).stderr
    with open("site/bgseg/core/arrays.py", "a") as file:
        file.write("# A constant here could be compiled into a kernel.\n")
    assert "compiling" in cli("run", clip, *QUICK, env=environment).stderr


@pytest.mark.parametrize(
    "change",
    [
        "import numba.core.ccallback, numba.core.caching as c; del c.NullCache",
        "import numba.core.compiler as c; del c.CompileResult._reduce",
        "import numba.core.compiler as c; c.CompileResult._rebuild = classmethod(lambda cls: None)",
    ],
    ids=["no class", "no saving", "other arguments"],
)
def test_another_numba_costs_only_the_cache(change, clip):
    Path("sitecustomize.py").write_text(change)
    for _ in range(2):
        cli("run", clip, *QUICK, env={"PYTHONPATH": ".", "BGSEG_CACHE_DIR": "cache"})
    assert read_masks("clip_mask.mkv").any()
