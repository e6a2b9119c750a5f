"""Find the moving objects in video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bgseg.core.errors import BgsegError, ParameterError

if TYPE_CHECKING:
    from bgseg.api.analysis import (
        Box,
        Crossing,
        Event,
        Frame,
        Segmenter,
        Tracks,
        create,
        evaluate,
        events,
        load,
        track,
    )
    from bgseg.api.reading import read

__version__ = "0.3.0"
__all__ = [
    "BgsegError",
    "Box",
    "Crossing",
    "Event",
    "Frame",
    "ParameterError",
    "Segmenter",
    "Tracks",
    "create",
    "evaluate",
    "events",
    "load",
    "read",
    "track",
]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `bgseg --help` loads neither numba nor OpenCV."""
    if name not in __all__:
        raise AttributeError(f"module 'bgseg' has no attribute {name!r}")
    return getattr(import_module("bgseg.api.reading" if name == "read" else "bgseg.api.analysis"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
