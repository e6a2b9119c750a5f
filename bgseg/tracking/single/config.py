"""The parameters for one chosen object. The command line reads them, so nothing heavy is imported here."""

from dataclasses import dataclass
from typing import Any

from bgseg.core.errors import ParameterError
from bgseg.core.params import Choice, ConfigSection, Number, ParameterType, param

LEAST_SIDE = 4  # of a box, in pixels


class InitialBoxType(ParameterType):
    allowed, metavar = "X,Y,W,H, such as 205,151,17,50, or none", "X,Y,W,H"

    def parse(self, value: Any) -> Any:
        if value is None:
            return None
        from bgseg.segmentation.regions import Rectangle, parse_regions

        try:
            regions = parse_regions(value)
        except ParameterError as error:
            raise ParameterError(f"box must be {self.allowed}: {error}") from None
        if len(regions) > 1 or not all(isinstance(region, Rectangle) for region in regions):
            raise ValueError
        return regions[0] if regions else None

    def plain(self, value: Any) -> str | None:
        return value and str(value)


@dataclass(frozen=True)
class SingleObjectTrackerConfig(ConfigSection):
    box: Any = param(
        "box", None, InitialBoxType(), "track only this object of the first frame; the camera may move"
    )
    tracker: str = param(
        "tracker", "dcf", Choice(("dcf", "odfs")), "what follows the box: dcf, or the paper's odfs"
    )
    seed: int = param(
        "seed", 0, Number(0, 2**53, whole=True), "picks the random features of the tracker odfs"
    )
