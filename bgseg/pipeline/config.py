"""Everything that decides a result, as one frozen value: defaults, then a file, then options or keywords."""

import difflib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bgseg.analytics.config import AnalyticsConfig
from bgseg.analytics.event_config import EventConfig
from bgseg.core import paths
from bgseg.core.config_file import read_config
from bgseg.core.errors import ParameterError, option
from bgseg.core.frame_range import InputConfig
from bgseg.core.params import ConfigSection, Parameter, parse_value, plain_key
from bgseg.segmentation import subtractors
from bgseg.segmentation.config import SegmentationConfig, SegmenterConfig
from bgseg.segmentation.regions import MaskRegion
from bgseg.segmentation.segmenter import saved_values
from bgseg.tracking.config import TrackerConfig, TrackOutputConfig
from bgseg.tracking.single.config import SingleObjectTrackerConfig

# The parameters of every method: a new class of them needs a line here and a field in Recipe.
SHARED: dict[str, type[ConfigSection]] = {
    "shaping": SegmentationConfig,
    "reading": InputConfig,
    "tracks": TrackerConfig,
    "chosen": SingleObjectTrackerConfig,
    "following": TrackOutputConfig,
    "survey": AnalyticsConfig,
    "events": EventConfig,
}


@dataclass(frozen=True)
class PipelineConfig:
    method: str
    params: ConfigSection
    shaping: SegmentationConfig
    reading: InputConfig
    tracks: TrackerConfig
    chosen: SingleObjectTrackerConfig
    following: TrackOutputConfig
    survey: AnalyticsConfig
    events: EventConfig

    @property
    def settings(self) -> SegmenterConfig:
        return SegmenterConfig(self.method, self.params, self.shaping)

    @property
    def files(self) -> list[Path]:
        """The pictures that it reads."""
        zones = (zone.shape for zone in self.survey.zone)
        return self.settings.files + [
            zone.path for zone in zones if isinstance(zone, MaskRegion) and zone.path
        ]

    @property
    def parts(self) -> list[ConfigSection]:
        return [self.params, *(getattr(self, part) for part in SHARED)]

    def replacing(self, **values: Any) -> PipelineConfig:
        """The same recipe with other values for some keys."""
        parts = {part: getattr(self, part).replace_values(values) for part in ("params", *SHARED)}
        return PipelineConfig(self.method, **parts)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as a parameter file holds them."""
        return {"method": self.method} | {k: v for part in self.parts for k, v in part.to_dict().items()}

    def to_yaml(self) -> str:
        """A commented parameter file that gives this recipe."""
        comments = {"method": subtractors.METHODS[self.method][1]}
        for _, parameter in fields_of(self.method).values():
            comments[parameter.key] = f"{parameter.help} ({parameter.kind.allowed})"
        blocks = []
        for key, value in self.to_dict().items():
            flow = isinstance(value, list) and None
            blocks.append(
                f"# {comments[key]}\n{yaml.safe_dump({key: value}, default_flow_style=flow, width=10**6)}"
            )
        return "\n".join(blocks)

    def changes(self) -> dict[str, Any]:
        """The values that are not the method's defaults."""
        defaults = resolve(self.method).to_dict()
        return {key: value for key, value in self.to_dict().items() if value != defaults[key]}


def as_text(value: Any) -> str:
    """A plain value as a user types it."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value).lower()


def fields_of(method: str) -> dict[str, tuple[str, Parameter]]:
    """Each parameter with the part of the recipe that holds it, by the plain form of its key."""
    parts = {"params": subtractors.method_class(method).params_type, **SHARED}
    return {plain_key(p.key): (part, p) for part, kind in parts.items() for p in kind.list_parameters()}


def accepts(method: str, key: str) -> bool:
    return plain_key(key) in fields_of(method)


def resolve(
    method: str | None = None,
    config: str | os.PathLike[str] | None = None,
    values: Mapping[str, Any] | None = None,
    skip: Collection[str] = (),
) -> PipelineConfig:
    """The method's defaults, overridden by a parameter file, overridden by `values`.

    `skip` holds the plain keys that are meant for other methods.
    """
    path, values = None if config is None else paths.local(config), values or {}
    stored = read_config(path) if path else {}
    method = _method_of(method, stored, values)
    kind = subtractors.method_class(method)
    chosen: dict[str, dict[str, Any]] = {part: {} for part in ("params", *SHARED)}
    chosen["shaping"]["cleanup"] = kind.default_cleanup
    try:
        converted = list(_convert(method, stored, path.parent if path else Path(), skip))
    except ParameterError as error:
        raise ParameterError(f"{path}: {error}") from None
    for part, key, value in (*converted, *_convert(method, values, Path(), skip)):
        chosen[part][key] = value
    shared: dict[str, Any] = {part: SHARED[part].from_dict(chosen[part]) for part in SHARED}
    return PipelineConfig(method, kind.params_type.from_dict(chosen["params"]), **shared)


def resolve_each(
    names: Sequence[str], config: Path | None, values: Mapping[str, Any]
) -> dict[str, PipelineConfig]:
    """Recipes for several methods. A parameter goes to those that have it; one that none has is an error."""
    names = list(dict.fromkeys(map(subtractors.resolve_name, names)))
    given = [*(read_config(config) if config else ()), *values]
    shared = [key for key in given if any(accepts(name, key) for name in names)]
    return {
        name: resolve(name, config, values, {plain_key(key) for key in shared if not accepts(name, key)})
        for name in names
    }


def resolve_saved(
    path: Path, method: str | None, config: Path | None, values: Mapping[str, Any]
) -> PipelineConfig:
    """The recipe that a model was saved with, overridden by what is given."""
    saved = saved_values(path)
    if config or (method and subtractors.resolve_name(method) != saved.get("method")):
        return resolve(method, config, values)
    return resolve(None, None, {key: value for key, value in saved.items() if key not in values} | {**values})


def _method_of(method: str | None, stored: Mapping[str, Any], values: Mapping[str, Any]) -> str:
    in_file, given = ([v for k, v in layer.items() if plain_key(k) == "method"] for layer in (stored, values))
    if method and given and subtractors.resolve_name(given[-1]) != subtractors.resolve_name(method):
        raise ParameterError(f"the method is given as both {method} and {given[-1]}; keep one")
    return subtractors.resolve_name(method or [subtractors.DEFAULT, *in_file, *given][-1])


def _convert(
    method: str, values: Mapping[str, Any], folder: Path, skip: Collection[str]
) -> Iterator[tuple[str, str, Any]]:
    fields = fields_of(method)
    for key, value in values.items():
        if plain_key(key) in fields:
            part, parameter = fields[plain_key(key)]
            yield (
                part,
                parameter.key,
                parse_value(parameter.key, parameter.kind.bind_base_directory(folder), value),
            )
        elif plain_key(key) not in ("method", *skip):
            raise ParameterError(_unknown_key(method, key))


def _unknown_key(method: str, key: str) -> str:
    if owners := " and ".join(other for other in subtractors.METHODS if accepts(other, key)):
        return f"{key} is a parameter of {owners}, not of {method}; choose one with {option('method')}"
    names = {plain: p.key for plain, (_, p) in fields_of(method).items()} | {"method": "method"}
    nearest = names[difflib.get_close_matches(plain_key(key), names, 1, 0)[0]]
    return f"{method} has no parameter {key!r}; did you mean {nearest}? `bgseg methods {method}` lists them"
