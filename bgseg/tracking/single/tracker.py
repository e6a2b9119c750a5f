"""Following one chosen object, with the tracker that its parameters name."""

from bgseg.core.arrays import Image
from bgseg.core.errors import ParameterError
from bgseg.core.frames import Frame, as_bgr
from bgseg.detection.boxes import Box
from bgseg.segmentation.regions import Rectangle
from bgseg.tracking.single.config import LEAST_SIDE, SingleObjectTrackerConfig
from bgseg.tracking.single.dcf import DcfTracker
from bgseg.tracking.single.odfs import OdfsTracker


def _first_sides(box: Rectangle, rows: int, columns: int) -> tuple[int, int, int, int]:
    """The x, y, w and h of the part of the box that lies in the frame."""
    left, top, right, bottom = box.edges((rows, columns))
    x, y = max(left, 0), max(top, 0)
    width, height = min(right, columns) - x, min(bottom, rows) - y
    is_mostly_outside = 2 * width * height < (right - left) * (bottom - top)
    if min(width, height) < LEAST_SIDE or is_mostly_outside:
        raise ParameterError(
            f"the box {box} must lie inside the {columns}x{rows} frame, "
            f"and be at least {LEAST_SIDE}x{LEAST_SIDE}"
        )
    return x, y, width, height


class SingleObjectTracker:
    """Follows the object that a box holds in the first frame."""

    def __init__(self, chosen: SingleObjectTrackerConfig) -> None:
        self._chosen = chosen
        self._tracker: DcfTracker | OdfsTracker | None = None

    def update(self, frame: Frame) -> Box:
        image = as_bgr(frame.image)
        if self._tracker is None:
            self._tracker, confidence = self._begin(image), 1.0
        else:
            confidence = self._tracker.follow(image)
        return Box.around(frame, 1, self._tracker.sides, confidence)

    def _begin(self, image: Image) -> DcfTracker | OdfsTracker:
        sides = _first_sides(self._chosen.box, *image.shape[:2])
        if self._chosen.tracker == "odfs":
            return OdfsTracker(image, sides, self._chosen.seed)
        return DcfTracker(image, sides)
