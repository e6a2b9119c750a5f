"""Several tracks in one blob."""

import math

from bgseg.detection.boxes import Blob
from bgseg.tracking.appearance import MaskedImage
from bgseg.tracking.track import Track

FILLED = 1.25  # a blob's box over its largest track's, above which it holds more than one object
WITHIN = 0.7  # of the smaller of two boxes, that lies in the other
PACE = 1.0  # sizes a second, by which the velocities of one object's parts may differ
TOGETHER_SECONDS, PASSING_SECONDS = 1.0, 3.0  # until one track counts as part of another, at its pace or not
SCRAP_SECONDS = 0.15
MINOR, UNEXPLAINED = 0.25, 0.5  # shares of an area
SEARCH = 0.35  # of an object's shorter side
SNAP = 0.5  # of an object's size: the most by which it is moved out to a side of the blob
CLEAR = 0.3  # of its box, which others may cover while its look is learnt
LEAST_COVERED = 0.55  # see `Look.compare`
GLIMPSED, PLAIN = 0.3, 0.6  # likenesses; below the first it is behind another, and keeps its course


def duplicates(blob: Blob, tracks: list[Track], time: float) -> list[Track]:
    """Those that follow the same object as an older one."""
    if blob.box_area >= FILLED * max(track.box.box_area for track in tracks):
        return list(filter(_is_scrap, sorted(tracks, key=lambda track: track.area)[:-1]))

    def precedence(track: Track) -> tuple[bool, bool, float]:
        return track.is_dwarfed_by(blob, time), not track.id, track.born if track.id else -track.area

    whole, *others = sorted(tracks, key=precedence)

    def is_part(track: Track) -> bool:
        if track.box.overlap(whole.box) < WITHIN * min(track.box.box_area, whole.box.box_area):
            return False
        if not track.id and track.area < MINOR * blob.area:
            return True
        if math.dist(track.velocity, whole.velocity) < PACE * min(whole.size):
            return track.alone - track.born < TOGETHER_SECONDS or time - track.alone > TOGETHER_SECONDS
        return time - track.alone > PASSING_SECONDS

    return list(filter(is_part, others))


def _is_scrap(track: Track) -> bool:
    """A foot or a hand comes into the frame before the body that joins them."""
    return not track.id and track.is_at_border and track.alone - track.born < SCRAP_SECONDS


def is_unexplained(blob: Blob, tracks: list[Track], time: float) -> bool:
    """Whether most of it is something that no track follows."""
    explained = sum(track.area for track in tracks) / blob.area
    # Tracks that share a blob keep their sizes, so pieces of one object would never grow into the whole.
    are_pieces = len(tracks) > 1 and (explained < MINOR or not any(track.id for track in tracks))
    return explained < UNEXPLAINED and (are_pieces or all(t.is_dwarfed_by(blob, time) for t in tracks))


def main_one(blob: Blob, tracks: list[Track], time: float) -> Track | None:
    """One that the others hardly add to."""
    *others, largest = sorted(tracks, key=lambda track: track.area)
    is_main = sum(track.area for track in others) < MINOR * largest.area
    return largest if is_main and not largest.is_dwarfed_by(blob, time) else None


def share(
    sight: MaskedImage, blob: Blob, tracks: list[Track], main: Track | None, time: float
) -> list[Track]:
    """Move all but the main one to their places in the blob. Returns those that are plain to see there."""
    plain, last = [], max(track.seen for track in tracks)
    boxes = [track.at(centre) for track, centre in zip(tracks, _places(sight, blob, tracks), strict=True)]
    for track, box in zip(tracks, boxes, strict=True):
        covered, alike = track.look.compare(sight, box)
        if (
            track is not main
            and covered > LEAST_COVERED
            and alike > (GLIMPSED if track.seen == last else PLAIN)
        ):
            if track.seen == last and sum(map(box.overlap, boxes)) < (1 + CLEAR) * box.box_area:
                track.learn_look(sight, box, time)
            track.observe_among_others(blob, box.middle, time)
            plain += [track] * (alike > PLAIN)
    return plain


def _places(sight: MaskedImage, blob: Blob, tracks: list[Track]) -> list[list[float]]:
    """Each goes where its look fits best inside the blob, and each side of the blob touches one."""
    centres = []
    for track in tracks:
        right, down = track.look.locate(sight, track.box, SEARCH * min(track.size))
        centres.append([track.centre[0] + right, track.centre[1] + down])
    for axis in (0, 1):
        halves = [min(track.size[axis], blob.size[axis]) / 2 for track in tracks]
        lows, highs = [blob[axis] + half for half in halves], [blob[axis + 2] - half for half in halves]
        for centre, low, high in zip(centres, lows, highs, strict=True):
            centre[axis] = min(max(centre[axis], low), high)
        for ends in (lows, highs):
            gaps = [abs(end - centre[axis]) for end, centre in zip(ends, centres, strict=True)]
            nearest = gaps.index(min(gaps))
            if gaps[nearest] < SNAP * tracks[nearest].size[axis]:
                centres[nearest][axis] = ends[nearest]
    return centres
