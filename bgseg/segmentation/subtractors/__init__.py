"""The registry of methods. A method's module is imported only when it is used."""

import difflib
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bgseg.core.errors import ParameterError

if TYPE_CHECKING:
    from bgseg.segmentation.subtractors.base import BackgroundSubtractor

DEFAULT = "adaptive"

# name: (module.Class, summary)
METHODS = {
    "adaptive": ("adaptive.Adaptive", "the most accurate, and needs no tuning"),
    "afabs-choquet": ("afabs.AfabsChoquet", "several models of intensity and texture, Choquet integral"),
    "afabs-sugeno": ("afabs.AfabsSugeno", "the same models, Sugeno integral"),
    "lbp-som": ("lbp_som.LbpSom", "a self-organising map of local binary patterns and colour"),
    "fch": ("fch.Fch", "fuzzy colour histograms with a dynamic threshold"),
    "fusion-choquet": (
        "fusion.FusionChoquet",
        "one running background, features fused by the Choquet integral",
    ),
    "fusion-sugeno": ("fusion.FusionSugeno", "the same background, Sugeno integral"),
    "mog2": ("opencv.Mog2", "OpenCV's mixture of Gaussians, for comparison"),
    "knn": ("opencv.Knn", "OpenCV's nearest neighbours, for comparison"),
}


def resolve_name(name: str) -> str:
    plain = str(name).strip().lower().replace("_", "-")
    if plain not in METHODS:
        nearest = difflib.get_close_matches(plain, METHODS, 1, 0.4)
        hint = f"did you mean {nearest[0]}? " if nearest else ""
        raise ParameterError(f"unknown method {name!r}; {hint}The methods are {', '.join(METHODS)}")
    return plain


def method_class(name: str) -> type[BackgroundSubtractor[Any]]:
    module, class_name = METHODS[resolve_name(name)][0].rsplit(".", 1)
    return getattr(import_module(f"bgseg.segmentation.subtractors.{module}"), class_name)
