"""Which blob each track is in."""

import math

import numpy as np

from bgseg.core.assignment import solve_linear_assignment
from bgseg.detection.boxes import Blob
from bgseg.tracking.appearance import MaskedImage
from bgseg.tracking.track import YOUNG, Track

# How far an object may be from where it is expected, in its sizes: at once, and for each second out of sight.
REACH, DRIFT, YOUNG_DRIFT = 0.4, 0.8, 3.0
LEAP = 4.0  # sizes in one frame, for a blob that is seen for the second time and is just as it was
LEAST_RATIO, LEAP_RATIO = 0.33, 0.6  # the smaller area over the larger, of boxes that do not meet
LEAST_ALIKE, SAME = 0.45, 0.8
NEARNESS, LOOKS, SENIORITY = 0.3, 1.0, 0.3  # what each adds to the overlap
HIDDEN, TOUCHING = 0.35, 0.15  # shares of a track's box that lie in a blob's
NO_PAIR = 0.0
COMPANION = 0.6  # of the area that stays, from which on what has split off was another object
ROOM, FULL = 1.02, 0.5  # a box of fragments against the whole object's, and the share of it that they fill

Owners = dict[int, list[Track]]  # by the blob's index


def associate(
    sight: MaskedImage, tracks: list[Track], blobs: list[Blob], time: float, before: float
) -> Owners:
    """First one track to a blob. Those that are left join the blob that hides them.

    `before` is the time of the last frame.
    """
    fits, insides = np.full((2, len(tracks), len(blobs)), NO_PAIR)
    for rank, index in _near(tracks, blobs, time):
        track, blob = tracks[rank], blobs[index]
        if not track.would_turn_back(blob) or track.look.compare(sight, blob)[1] > SAME:
            insides[rank, index] = track.box.overlap(blob) / track.box.box_area
            fits[rank, index] = _fit(sight, track, blob, time, before)
    # A track that lies within a blob is not drawn away to some speck nearby.
    is_hidden = insides.max(axis=1, initial=0) > HIDDEN
    is_poor = fits < SENIORITY + LOOKS * (SAME - LEAST_ALIKE)
    fits[is_hidden[:, None] & (insides <= TOUCHING) & is_poor] = NO_PAIR
    pairs = [pair for pair in solve_linear_assignment(-(fits.clip(NO_PAIR) ** 2)) if fits[pair] > NO_PAIR]
    owners = {index: [tracks[rank]] for rank, index in pairs}
    is_hidden[[rank for rank, _ in pairs]] = False
    for rank in np.flatnonzero(is_hidden).tolist():
        if tracks[rank].id or tracks[rank].seen == before:
            owners.setdefault(int(insides[rank].argmax()), []).append(tracks[rank])
    return owners


def _reach(track: Track, time: float) -> float:
    drift = min(time - track.alone, 1) * (YOUNG_DRIFT if track.hits < YOUNG else DRIFT)
    return max(track.size) * (REACH + drift) + 0.3 * math.hypot(*track.velocity) * (time - track.seen)


def _near(tracks: list[Track], blobs: list[Blob], time: float) -> list[list[int]]:
    if not tracks or not blobs:
        return []
    reaches = [_reach(track, time) + LEAP * max(track.size) * (track.hits == 1) for track in tracks]
    centres, edges = np.array([track.centre for track in tracks])[:, None], np.array(blobs)[:, :4]
    gaps = np.maximum(edges[:, :2] - centres, centres - edges[:, 2:]).max(axis=2)
    return np.argwhere(gaps < np.array(reaches)[:, None]).tolist()


def _fit(sight: MaskedImage, track: Track, blob: Blob, time: float, before: float) -> float:
    overlap, ratio = track.box.iou(blob), min(blob.area, track.area) / max(blob.area, track.area)
    if track.is_dwarfed_by(blob, time):
        return NO_PAIR
    nearness = 1 - math.dist(blob.middle, track.centre) / _reach(track, time)
    is_leap = not overlap and nearness <= 0
    if is_leap and (track.hits > 1 or track.seen < before):
        return NO_PAIR
    if not overlap and ratio < (LEAP_RATIO if is_leap else LEAST_RATIO):
        return NO_PAIR
    alike = track.look.compare(sight, track.placed_on(blob))[1]
    if alike < (SAME if is_leap else LEAST_ALIKE) and (not overlap or track.seen < before):
        return NO_PAIR
    if is_leap:
        return 0.1 * ratio / (1 - nearness)
    fit = overlap + NEARNESS * nearness + LOOKS * (alike - LEAST_ALIKE) + SENIORITY * bool(track.id)
    return max(fit, 0.01)


def join_fragments(blobs: list[Blob], owners: Owners) -> list[Blob]:
    """Add to a track's blob the free ones that lie where the track was expected. Returns those left.

    The parts of one object stay within its size, while two objects that part company outgrow it.
    """
    free, alone = [], {index: tracks[0] for index, tracks in owners.items() if len(tracks) == 1}
    for index, track in alone.items():
        if blobs[index].box_area > 0.8 * track.box.box_area:
            track.whole_area = max(blobs[index].box_area, track.box.box_area)
    for blob in (blob for index, blob in enumerate(blobs) if index not in owners):
        for index, track in alone.items():
            if track.box.overlap(blob) > 0.5 * blob.box_area:
                whole = blobs[index].joined(blob)
                is_within = whole.box_area < ROOM * track.whole_area
                if is_within and whole.area > FULL * whole.box_area:
                    blobs[index] = whole
                    break
                if not is_within and blob.area > COMPANION * blobs[index].area:
                    track.shrink_to(blobs[index])
        else:
            free.append(blob)
    return free
