"""`bgseg.read`. It has a module of its own, so that reading does not wait for numba's import."""

import os
from typing import Any

from bgseg.core.frame_range import InputConfig
from bgseg.media import open_source
from bgseg.media.source import Source


def read(
    path: str | os.PathLike[str],
    start: Any = None,
    end: Any = None,
    fps: float | None = None,
    retry: float | None = None,
    *,
    levels: Any = None,
    trust_certificate: str | os.PathLike[str] | None = None,
) -> Source:
    """The frames of an input, as every command sees them.

    Args:
        path: A video, a folder of images, a sequence's folder, an address, or "-" for standard input.
        start: The first frame: a number, or a time such as "12.5s" or "00:01:30".
        end: The last frame, which is included.
        fps: The rate of a folder (25), or a correction for a video.
        retry: Seconds for which a stream that drops is tried (30).
        levels: The values of deep footage that become black and white, such as (29000, 31000).
        trust_certificate: A PEM file with a camera's own certificate.

    Returns:
        An iterable of `Frame`. Damage is logged, and listed in its `damage`.

    Example:
        >>> [(frame.number, frame.time) for frame in bgseg.read("examples/park/input.mp4", "1s", 27)]
        [(26, 1.0), (27, 1.04)]
    """
    values = {"start": start, "end": end, "fps": fps, "retry": retry, "levels": levels}
    values["trust_certificate"] = trust_certificate
    given = {key: value for key, value in values.items() if value is not None}
    return open_source(os.fspath(path), InputConfig.from_dict(given))
