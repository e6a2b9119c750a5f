"""Whether a track follows a real object: one that travels, keeps its shape, and hides the background."""

import math
from collections.abc import Callable

from bgseg.detection.boxes import Blob
from bgseg.tracking.track import Track

# Rain, insects and ripples travel too, but not steadily. Each pair is for a large blob and for the least.
STEADY = 0.08, 1.0  # seconds
TRAVEL = 0.2, 1.0  # its sizes
STEPS = 2
LARGE = 8  # times the least area
RETRY = 0.2  # seconds after which a patch of light is looked at again
MOST_DOUBTS = 3


class TrackConfirmation:
    def __init__(self, least_area: float) -> None:
        self._least = max(least_area, 1)
        self._doubts, self._looked = 0, -math.inf

    def is_passed(self, track: Track, time: float, is_light: Callable[[Blob], bool]) -> bool:
        """Each time that it has looked like light, it must look like an object once more."""
        if track.alone != time or time < self._looked + RETRY or not self._has_come_far(track):
            return False
        self._looked = time
        self._doubts = min(self._doubts + (1 if is_light(track.blob) else -1), MOST_DOUBTS)
        return self._doubts < 0

    def _has_come_far(self, track: Track) -> bool:
        faintness = min(max(1 - math.log(track.area / self._least, LARGE), 0), 1)
        seconds, sizes = (large + faintness * (least - large) for large, least in (STEADY, TRAVEL))
        is_steady = track.hits >= (3 if faintness else 2) and track.steady >= seconds
        return is_steady and track.travel.exceeds(sizes, min(STEPS, track.hits - 1))
