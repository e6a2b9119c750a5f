"""An ffmpeg that is missing or old, and what Windows does differently."""

import os
import subprocess
import sys
import types
from pathlib import Path

import pytest

from bgseg.core import files
from bgseg.core.errors import BgsegError
from bgseg.media import ffmpeg
from tests.helpers import FFMPEG, cli, names

OLD = """#!/bin/sh
[ "$1" = -version ] && echo "ffmpeg version 4.4.2-0ubuntu0.22.04.1" && exit
echo "[fatal] Unrecognized option 'fps_mode'." >&2; exit 1
"""


@pytest.mark.parametrize(
    ("script", "cause"), [(None, "ffmpeg is missing"), (OLD, "is 4.4"), ("\0", "ffmpeg does not run")]
)
def test_a_bad_ffmpeg_is_named_with_the_remedy(script, cause, clip, folder):
    if script:
        Path("ffmpeg").write_text(script)
        Path("ffmpeg").chmod(0o755)
    environment = {**os.environ, "IMAGEIO_FFMPEG_EXE": "./ffmpeg"}
    for source in (clip, folder):
        said = cli("run", source, "-m", "mog2", "-o", "m.mkv", status=1, env=environment).stderr
        assert cause in said and "pip install" in said and "m.mkv" not in names()


def write_ffmpeg_wrapper(version_output):
    """Write a working ffmpeg that prints `version_output` for -version, and logs each call to calls.log."""
    wrapper = Path("ffmpeg").absolute()
    wrapper.write_text(
        f"""#!/bin/sh
echo "$1" >> '{wrapper.with_name("calls.log")}'
[ "$1" = -version ] && echo '{version_output}' && exit
exec '{FFMPEG[0]}' "$@"
"""
    )
    wrapper.chmod(0o755)
    return {**os.environ, "IMAGEIO_FFMPEG_EXE": str(wrapper)}


@pytest.mark.parametrize(
    "version_output", ["ffmpeg version n8.1.2", "ffmpeg version N-120000-gabcdef\nlibavformat    62.  3.100"]
)
def test_old_ffmpeg_is_rejected_before_it_opens_a_file(version_output, clip):
    stderr = cli("run", clip, "-m", "mog2", status=1, env=write_ffmpeg_wrapper(version_output)).stderr
    assert "ffmpeg is too old" in stderr
    assert "ffmpeg 9 or later" in stderr
    assert set(Path("calls.log").read_text().split()) == {"-version"}


@pytest.mark.parametrize(
    "version_output",
    ["ffmpeg version 9.0", "ffmpeg version 10.1", "ffmpeg version N-125000-gabcdef\nlibavformat 63.  1.100"],
)
def test_current_ffmpeg_is_queried_for_its_version_once(version_output, clip):
    cli("run", clip, "-m", "mog2", "-o", "m.mkv", env=write_ffmpeg_wrapper(version_output))
    assert Path("calls.log").read_text().split().count("-version") == 1


def test_bundled_ffmpeg_is_checked_without_a_process(monkeypatch):
    ffmpeg._get_version.cache_clear()
    monkeypatch.delattr(subprocess, "run")
    assert ffmpeg.run(["-version"], Path()).startswith(b"ffmpeg version")


def test_old_bundled_ffmpeg_is_rejected(monkeypatch):
    """The wheel of imageio-ffmpeg for 32-bit Windows has this binary."""
    executable = Path("ffmpeg-win32-v4.2.2.exe").absolute()
    executable.touch(0o755)
    monkeypatch.setattr("imageio_ffmpeg.__file__", str(executable.with_name("__init__.py")))
    monkeypatch.setattr("imageio_ffmpeg.get_ffmpeg_exe", lambda: str(executable))
    with pytest.raises(BgsegError, match=r"too old: .* is 4\.2;"):
        ffmpeg.start(["-version"])


def test_on_windows_ctrl_c_does_not_reach_ffmpeg(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    assert ffmpeg.apart() == {"creationflags": 0x200}


def test_on_windows_a_second_lock_is_refused(monkeypatch):
    held = []

    def locking(*arguments):
        if held:
            raise PermissionError
        held.append(arguments)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setitem(sys.modules, "msvcrt", types.SimpleNamespace(locking=locking, LK_NBLCK=2))
    assert files.try_to_lock(7) and not files.try_to_lock(8) and held == [(7, 2, 1)]
