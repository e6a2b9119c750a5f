"""Objects that are too small to be reported, so that a run which finds nothing can say why."""

from bgseg.tracking.config import TrackerConfig
from bgseg.tracking.tracker import Detections, MultiObjectTracker

SMALLER = 16  # times less area than the least object's
MOST_BLOBS = 4  # the largest; a frame may hold hundreds of specks


class UndersizedObjectMonitor:
    def __init__(self, least_area: float) -> None:
        self._least = least_area
        self._tracker = MultiObjectTracker(TrackerConfig(max(round(least_area / SMALLER), 1)))  # type: ignore[arg-type]
        self.largest = 0.0  # the area of the largest that has travelled

    def note(self, seen: Detections) -> None:
        blobs = [blob for blob in seen.blobs if blob.area < self._least][:MOST_BLOBS]
        if blobs or self._tracker.tracks:
            boxes = self._tracker.update(seen._replace(blobs=blobs)).boxes
            self.largest = max([self.largest, *(box.area for box in boxes)])
