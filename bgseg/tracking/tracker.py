"""Linking the blobs of successive masks into tracks."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from bgseg.core.arrays import Array, Image, Mask
from bgseg.core.frames import Frame
from bgseg.detection.blobs import blobs_of
from bgseg.detection.boxes import Blob, Box, TrackerOutput
from bgseg.tracking import occlusion
from bgseg.tracking.appearance import MaskedImage
from bgseg.tracking.association import associate, join_fragments
from bgseg.tracking.config import TrackerConfig
from bgseg.tracking.confirmation import TrackConfirmation
from bgseg.tracking.history import ALONE, AMONG_OTHERS, UNSEEN, Observation, ObservationBuffer
from bgseg.tracking.illumination import IlluminationChangeFilter
from bgseg.tracking.track import Track

FRAGMENT = 0.25  # of the least object's area
BLINK = 0.15  # seconds for which a track that is not yet confirmed may be out of sight


class Detections(NamedTuple):
    """What a background model has made of one frame."""

    frame: Frame
    sight: MaskedImage
    blobs: list[Blob]
    background: Callable[[], Image]  # asked for only when needed
    camera_motion: Array | None  # the homography from the last frame to this one, if the camera moved

    @classmethod
    def of(
        cls, frame: Frame, mask: Mask, background: Callable[[], Image], camera_motion: Array | None = None
    ) -> Detections:
        return cls(frame, MaskedImage.of(frame.image, mask), blobs_of(mask), background, camera_motion)


class MultiObjectTracker:
    """Boxes come out once they are sure, which is at most `lag` seconds after their frame."""

    def __init__(self, rules: TrackerConfig | None = None, lag: float = 0) -> None:
        self._rules, self._lag = rules or TrackerConfig(), lag
        self._files: dict[Track, tuple[TrackConfirmation, ObservationBuffer]] = {}
        self._time, self.count, self._light = 0.0, 0, IlluminationChangeFilter()

    @property
    def tracks(self) -> list[Track]:
        return list(self._files)

    def update(self, seen: Detections) -> TrackerOutput:
        frame, sight, before = seen.frame, seen.sight, self.tracks
        least, most = (size.pixels(sight.mask.size) for size in (self._rules.min_area, self._rules.max_area))
        for track in before:
            if seen.camera_motion is not None:
                track.carry(seen.camera_motion)
            track.predict(frame.time - self._time)
        blobs = [blob for blob in seen.blobs if FRAGMENT * least <= blob.area <= most]
        free, plain = self._link(sight, blobs, frame.time)
        self._files = {track: file for track, file in self._files.items() if self._lives(track, frame.time)}
        for blob in (blob for blob in free if blob.area >= least):
            self._files[Track(sight, blob, frame.time)] = (
                TrackConfirmation(least),
                ObservationBuffer(sight.mask.shape, self._lag),
            )
        self._time = frame.time
        boxes: list[Box] = []
        is_light = functools.partial(self._light.is_light, frame.image, seen.background)
        for track, (trial, history) in self._files.items():
            if not track.id and trial.is_passed(track, frame.time, is_light):
                track.id = self.count = self.count + 1
            history.add(_sighting(track, frame))
            boxes += history.hand_out(track.id) if track.id and track in plain else ()
        self._light.note(frame)
        ended = [track.id for track in before if track.id and track not in self._files]
        waits = (history.waits_since for _, history in self._files.values())
        return TrackerOutput(boxes, ended, min(waits, default=math.inf))

    def _link(self, sight: MaskedImage, blobs: list[Blob], time: float) -> tuple[list[Blob], list[Track]]:
        """Returns the blobs that no track explains, and the tracks that are plain to see."""
        owners = associate(sight, self.tracks, blobs, time, self._time)
        free, plain = join_fragments(blobs, owners), []
        for blob, tracks in ((blobs[index], tracks) for index, tracks in owners.items()):
            if occlusion.is_unexplained(blob, tracks, time):
                free.append(blob)
            for track in occlusion.duplicates(blob, tracks, time) if len(tracks) > 1 else ():
                tracks.remove(track)
                del self._files[track]
            main = occlusion.main_one(blob, tracks, time)
            plain += occlusion.share(sight, blob, tracks, main, time) if tracks != [main] else []
            if main:
                main.observe(sight, blob, time)
                plain.append(main)
        return free, plain

    def _lives(self, track: Track, time: float) -> bool:
        patience = self._rules.lost_track_timeout if track.id else BLINK
        return track.seen == time or (track.exit() is None and time - track.seen <= patience)


def _sighting(track: Track, frame: Frame) -> Observation:
    if track.alone == frame.time:
        return Observation(
            frame.number, frame.time, track.box._replace(cx=track.blob.cx, cy=track.blob.cy), ALONE
        )
    return Observation(
        frame.number, frame.time, track.box, AMONG_OTHERS if track.seen == frame.time else UNSEEN
    )
