"""A recipe as the page's controls and shapes, and the way back."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bgseg.analytics.config import AnalyticsConfig, NamedShape
from bgseg.analytics.trajectories import TrackAnalytics
from bgseg.core.arrays import Shape
from bgseg.core.errors import ParameterError
from bgseg.core.params import Boolean, Choice, Number
from bgseg.pipeline.config import PipelineConfig, as_text, fields_of, resolve
from bgseg.segmentation import subtractors
from bgseg.segmentation.regions import MaskRegion, Polygon, Rectangle, Region, Segment, watched_area
from bgseg.sinks import pages

COORDINATE = Number(-1e5, 1e5, whole=True)
KINDS = ("roi", "exclude", "line", "zone")
GROUPS = {"params": "masks", "shaping": "masks", "tracks": "tracks", "events": "events"}
NO_CONTROL = (*KINDS, "empty_scene", "padding")


class BadControlError(Exception):
    """Its arguments are the control's key and the message."""


def controls(method: str) -> list[dict[str, Any]]:
    """They come from the definitions of the parameters."""
    found, defaults = [], resolve(method).to_dict()
    for part, parameter in fields_of(method).values():
        if part in GROUPS and parameter.key not in NO_CONTROL:
            kind, key = parameter.kind, parameter.key
            control: dict[str, Any] = {"key": key, "help": parameter.help, "default": as_text(defaults[key])}
            control |= {"group": GROUPS[part], "isShared": part != "params"}
            if isinstance(kind, Number):
                control["range"] = [kind.low, kind.high, 2 if kind.odd else int(kind.whole)]
            if isinstance(kind, Choice | Boolean):
                control["options"] = (
                    list(map(str, kind.options)) if isinstance(kind, Choice) else ["true", "false"]
                )
            found.append(control)
    return found


def _given(recipe: PipelineConfig) -> Iterator[tuple[str, str, Any]]:
    yield from ((kind, "", region) for kind in ("roi", "exclude") for region in getattr(recipe.shaping, kind))
    yield from ((kind, name, shape) for kind in KINDS[2:] for name, shape in getattr(recipe.survey, kind))


def shapes(recipe: PipelineConfig, frame: Shape) -> list[dict[str, Any]]:
    """Two points are a line or a rectangle. `given` stands for a shape as typed, until it is changed."""
    found = []
    for index, (kind, name, shape) in enumerate(_given(recipe)):
        entry = {"kind": kind, "name": name, "given": index}
        if isinstance(shape, MaskRegion):
            picture = pages.data_url(shape.draw(frame) * np.uint8(255), True)
            found.append(entry | {"points": [], "file": str(shape), "picture": picture})
        else:
            found.append(
                entry | {"points": shape.corners(frame)[:: 2 if isinstance(shape, Rectangle) else 1]}
            )
    return found


def _shape(sent: Mapping[str, Any], first: PipelineConfig) -> Any:
    """The page sends points, or the number of a shape that the command was given, so it can name no file."""
    if sent.get("given") is not None:
        return list(_given(first))[sent["given"]][2]
    points = tuple((COORDINATE.parse(x), COORDINATE.parse(y)) for x, y in sent["points"])
    if len(points) != 2:
        return Polygon(points)
    (left, right), (top, bottom) = map(sorted, zip(*points, strict=True))
    return (
        Segment(points)
        if sent["kind"] == "line"
        else Rectangle(left, top, right - left + 1, bottom - top + 1)
    )


@functools.lru_cache(16)
def _check_shapes(
    roi: tuple[Region, ...], exclude: tuple[Region, ...], survey: AnalyticsConfig, frame: Shape
) -> None:
    """This draws each shape at the frame's size, and the page sends the same ones with every frame."""
    watched_area(roi, exclude, frame)
    TrackAnalytics(survey, frame)


def recipe_of(asked: Mapping[str, Any], first: PipelineConfig, frame: Shape) -> PipelineConfig:
    """What the page has no control for stays as the command was given it."""
    method = subtractors.resolve_name(asked["method"])
    keys = [control["key"] for control in controls(method)]
    values = {key: str(asked["values"][key]) for key in keys if key in asked["values"]}
    kept = {"empty_scene": first.shaping.empty_scene, "padding": first.events.padding}
    try:
        chosen = resolve(method, None, values | kept)
    except ParameterError as error:
        words = str(error).replace(",", " ").split()
        raise BadControlError(next((word for word in words if word in keys), "method"), str(error)) from None
    drawn: dict[str, list[Any]] = {kind: [] for kind in KINDS}
    for sent in asked["shapes"]:
        shape = _shape(sent, first)
        drawn[sent["kind"]].append(
            NamedShape(str(sent["name"]), shape) if sent["kind"] in KINDS[2:] else shape
        )
    try:
        recipe = dataclasses.replace(first, method=method, **{part: getattr(chosen, part) for part in GROUPS})
        recipe = recipe.replacing(**drawn)
        _check_shapes(recipe.shaping.roi, recipe.shaping.exclude, recipe.survey, frame)
    except ParameterError as error:
        raise BadControlError("shapes", str(error)) from None
    return recipe
