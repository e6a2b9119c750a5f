"""The axes and frame times that ImageJ and OME metadata declare.

tifffile's `series` is not used: it discards the axes of a truncated ImageJ file, and of a multi-file OME
data set unless it may open the other files.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from bgseg.core.errors import option

MAX_CHANNEL_COUNT = 4  # a longer C axis with no T or Z is time: tifffile labels an unnamed axis C
_AXIS_NAMES = {"C": "channel", "Z": "Z slice"}
_SECONDS_PER_UNIT = {
    unit: seconds
    for units, seconds in {
        "ns nsec nanosecond": 1e-9,
        "us µs μs usec µsec μsec microsecond": 1e-6,
        "ms msec millisecond": 1e-3,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": 86400,
    }.items()
    for unit in units.split()
}


@dataclass
class StackLayout:
    plane_indices: list[int]  # of each frame
    interval: float | None = None  # seconds between frames
    times: list[float] | None = None  # of each frame, in seconds from the first
    notices: list[str] = field(default_factory=list)
    is_truncated: bool = False
    is_contiguous: bool = False  # planes follow the first page's data, and have no IFD of their own


def parse_imagej_layout(metadata: dict[str, Any], plane_count: int, sample_count: int) -> StackLayout:
    sizes = {"C": metadata.get("channels", 1), "Z": metadata.get("slices", 1), "T": metadata.get("frames", 1)}
    if sizes["C"] == sample_count and metadata.get("images") == sizes["Z"] * sizes["T"]:
        sizes["C"] = 1  # the channels are the samples of one page
    if sorted(order := metadata.get("order", "").upper()) == sorted(sizes):
        sizes = {axis: sizes[axis] for axis in order}
    layout = StackLayout([])
    layout.plane_indices = _select_positions(range(plane_count), sizes, layout)
    layout.interval = _convert_to_seconds(metadata.get("finterval"), metadata.get("tunit", "s"), layout)
    if not metadata.get("finterval") and 0 < metadata.get("fps", 0) < math.inf:
        layout.interval = 1 / metadata["fps"]
    return layout


def parse_ome_layout(xml: str, file_name: str, plane_count: int) -> StackLayout:
    """Return the layout of the series with the most frames in this file. Raise ValueError if it has none."""
    from xml.etree import ElementTree

    root = ElementTree.fromstring(xml)
    series = root.iterfind("{*}Image/{*}Pixels")
    layouts = [_parse_ome_series(pixels, root.get("UUID"), file_name, plane_count) for pixels in series]
    layouts = [layout for layout in layouts if layout.plane_indices]
    layout = max(layouts, key=lambda layout: len(layout.plane_indices))
    if len(layouts) > 1:
        layout.notices.append(f"using OME series {layouts.index(layout) + 1} of {len(layouts)}")
    return layout


def _parse_ome_series(pixels: Any, file_uuid: str | None, file_name: str, plane_count: int) -> StackLayout:
    sizes = {axis: int(pixels.get(f"Size{axis}")) for axis in pixels.get("DimensionOrder")[2:]}
    if (channel := pixels.find("{*}Channel")) is not None:
        sizes["C"] = max(sizes["C"] // int(channel.get("SamplesPerPixel", 1)), 1)
    strides = _compute_strides(sizes)

    def get_position(element: Any, prefix: str) -> int:
        return sum(int(element.get(prefix + axis, 0)) * stride for axis, stride in strides.items())

    page_indices: dict[int, int] = {}  # by position
    for block in pixels.iterfind("{*}TiffData"):
        uuid = block.find("{*}UUID")
        if uuid is None or uuid.text == file_uuid or uuid.get("FileName") == file_name:
            start = get_position(block, "First")
            count = int(block.get("PlaneCount", 1 if block.get("IFD") else plane_count))
            count = min(count, plane_count, math.prod(sizes.values()) - start)
            page_indices |= {start + offset: int(block.get("IFD", 0)) + offset for offset in range(count)}
    layout = StackLayout([])
    positions = _select_positions(sorted(page_indices), sizes, layout)
    layout.plane_indices = [page_indices[position] for position in positions]
    unit = pixels.get("TimeIncrementUnit", "s")
    layout.interval = _convert_to_seconds(pixels.get("TimeIncrement"), unit, layout)
    plane_times = {
        get_position(plane, "The"): _convert_to_seconds(
            plane.get("DeltaT"), plane.get("DeltaTUnit", "s"), layout
        )
        for plane in pixels.iterfind("{*}Plane")
    }
    times = [time for position in positions if (time := plane_times.get(position)) is not None]
    steps = [later - earlier for earlier, later in pairwise(times)]
    if len(times) == len(positions) and min(steps, default=0) > 0:
        layout.times = [time - times[0] for time in times]
        layout.interval = statistics.median(steps)
    return layout


def _compute_strides(sizes: dict[str, int]) -> dict[str, int]:
    """`sizes` lists the fastest axis first. A position is a plane's index in that order."""
    return {axis: math.prod(list(sizes.values())[:index]) for index, axis in enumerate(sizes)}


def _select_positions(positions: Sequence[int], sizes: dict[str, int], layout: StackLayout) -> list[int]:
    """Return the `positions` that differ from the first only in T, or in Z if there is no T axis."""
    time_axis = next(
        (axis for axis in "TZ" if sizes[axis] > 1), "C" if sizes["C"] > MAX_CHANNEL_COUNT else "T"
    )
    for axis, stride in _compute_strides(sizes).items():
        if axis != time_axis and sizes[axis] > 1 and positions:
            index = positions[0] // stride % sizes[axis]
            positions = [position for position in positions if position // stride % sizes[axis] == index]
            layout.notices.append(f"using {_AXIS_NAMES[axis]} {index + 1} of {sizes[axis]}")
    return list(positions)


def _convert_to_seconds(value: str | float | None, unit: str, layout: StackLayout) -> float | None:
    if value is None or not 0 <= float(value) < math.inf:
        return None
    scale = _SECONDS_PER_UNIT.get(unit.lower()) or _SECONDS_PER_UNIT.get(unit.lower().removesuffix("s"))
    if scale is None:
        layout.notices.append(f"ignoring frame times in the unknown unit {unit!r}; set {option('fps')}")
        return None
    return float(value) * scale
