"""The settings that are compared."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bgseg.core.errors import ParameterError
from bgseg.core.params import plain_key
from bgseg.pipeline.config import PipelineConfig, accepts, fields_of, resolve, resolve_each
from bgseg.segmentation import subtractors

MOST_CANDIDATES = 32


class Candidate(NamedTuple):
    recipe: PipelineConfig
    values: dict[str, str]  # of those swept parameters that its method has

    @property
    def label(self) -> str:
        return " ".join([self.recipe.method, *(f"{key}={value}" for key, value in self.values.items())])


def _sweeps(texts: Sequence[str], fixed: Mapping[str, Any]) -> dict[str, list[str]]:
    """Values that hold commas themselves stand in brackets, or are parted by semicolons."""
    sweeps: dict[str, list[str]] = {}
    for text in texts:
        key, _, listed = (part.strip() for part in text.partition("="))
        values = [
            v.strip() for v in (listed.split(";") if ";" in listed else re.split(r",(?![^[]*\])", listed))
        ]
        if not key or not all(values):
            raise ParameterError(f"--vary takes KEY=V1,V2,..., such as TP=0.7,0.8, not {text!r}")
        if plain_key(key) in map(plain_key, [*sweeps, *fixed]):
            raise ParameterError(f"{key} is set twice; give all its values to one --vary")
        sweeps["method" if plain_key(key) == "method" else key] = list(dict.fromkeys(values))
    return sweeps


def candidates(
    names: Sequence[str], config: Path | None, values: Mapping[str, Any], vary: Sequence[str]
) -> list[Candidate]:
    """Every combination. A parameter goes to the methods that have it, and one that none has is an error."""
    sweeps = _sweeps(vary, values)
    if not (names := [*names, *sweeps.pop("method", ())]):
        names = [resolve(None, config, values).method]
        names += [] if sweeps or names == ["mog2"] else ["mog2"]
    names = list(dict.fromkeys(map(subtractors.resolve_name, names)))
    for key in sweeps:
        if fields_of(names[0]).get(plain_key(key), ("params",))[0] not in ("params", "shaping"):
            raise ParameterError(f"--vary takes a parameter of the masks, which {key} is not")
    firsts = {key: swept[0] for key, swept in sweeps.items()}
    resolve_each(names, config, {**values, **firsts})  # names a key that no method has
    found: list[Candidate] = []
    for method in names:
        keys = [key for key in sweeps if accepts(method, key)]
        for chosen in itertools.product(*(sweeps[key] for key in keys)):
            if len(found) == MOST_CANDIDATES:
                raise ParameterError(
                    f"there are more than {MOST_CANDIDATES} settings, the limit for one report"
                )
            own = dict(zip(keys, chosen, strict=True))
            found.append(Candidate(resolve_each(names, config, {**values, **own})[method], own))
    return found
