"""The homography between two grey pictures, from sparse optical flow."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from bgseg.core.arrays import Array, Shape
from bgseg.core.homography import IDENTITY, inverse, project, reach, shift

MOST_POINTS, LEAST_CELL = 200, 12  # one point to a cell, so that votes go by area and not by contrast
WINDOW, LEVELS, STOP = 16, 2, (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
LEAST_CORNER = 1e-4  # the smaller eigenvalue of the gradients, as OpenCV scales it
MISMATCH = 0.6  # of a window's contrast; a point that differs by more is hidden, or has changed
INLIER, OUTLIER = 1.0, 2.5  # pixels
LEAST_INLIERS = 6
LEAST_SUPPORT, SURE_SUPPORT = 0.14, 0.4
CAPTION_BAND, CAPTION_VOTE = 0.2, 0.3  # clocks and logos lie this near the top or the bottom
SIDE, SIDE_VOTE = 0.15, 3  # an object that a camera follows does not reach the frame's sides
INERTIA = 6  # how many times better than the guess another motion must be supported
THUMBNAIL = 96, 72
# A camera hardly shears the view or tilts it, so these parts of the homography are held back.
RIDGE = np.diag([0.01, 0.01, 1e-6, 0.01, 0.01, 1e-6, 0.1, 0.1])
RIDGE += 0.1 * sum(np.outer(part, part) for part in ([1, 0, 0, 0, -1, 0, 0, 0], [0, 1, 0, 1, 0, 0, 0, 0]))


class Match(NamedTuple):
    homography: Array  # from the reference to the picture
    points: Array  # those of the reference that were found again
    residuals: Array  # from where the homography puts each to where it was found
    support: float  # the share of the points that fit, of those that were looked for

    parallax: float  # the share that move as nearer or farther ground would


def register(reference: Array, picture: Array, guess: Array = IDENTITY) -> Match | None:
    """None if too little of the reference is found, near the guess or under any shift."""
    if min(reference.shape) < 2 * WINDOW:
        return None
    details, seen = _details(reference), _details(picture)
    points = _corners(details)
    near = _follow(details, seen, points, guess)
    if near and near.support > SURE_SUPPORT:
        return near
    jump = shift(*find_shift(thumbnail(reference), thumbnail(picture)) * picture.shape[::-1])
    far = _follow(details, seen, points, jump)
    return far if far and far.support > (2.5 * near.support if near else 0) else near


def thumbnail(picture: Array) -> Array:
    """In logarithms, in which a change of exposure adds a constant."""
    larger = cv2.resize(picture, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]))
    return cv2.log(cv2.resize(larger, THUMBNAIL, interpolation=cv2.INTER_AREA) + np.float32(8))


def find_shift(reference: Array, picture: Array) -> Array:
    """Between two thumbnails, by phase correlation, in shares of their width and height."""
    window = np.sqrt(cv2.createHanningWindow(THUMBNAIL, cv2.CV_32F))
    faded = ((small - small.mean()) * window for small in (reference, picture))
    return np.nan_to_num(np.divide(cv2.phaseCorrelate(*faded)[0], THUMBNAIL)).clip(-0.5, 0.5)


def _details(picture: Array) -> Array:
    """Without its slow changes of brightness, which the flow would take for motion."""
    return cv2.addWeighted(picture, 1, cv2.blur(picture, (2 * WINDOW - 1,) * 2), -1, 128)


def _corners(details: Array) -> Array:
    strength = cv2.cornerMinEigenVal(cv2.resize(details, None, fx=0.5, fy=0.5), 5)[2:-2, 2:-2]
    cell = round(max(math.sqrt(details.size / MOST_POINTS), LEAST_CELL) / 2)
    rows, columns = (max(side // cell, 1) for side in strength.shape)
    height, width = len(strength) // rows, strength.shape[1] // columns
    cells: Array = strength[: rows * height, : columns * width].reshape(rows, height, columns, width)
    cells = cells.swapaxes(1, 2).reshape(rows * columns, -1)
    chosen = np.flatnonzero(cells.max(axis=1) > LEAST_CORNER)
    (row, column), (y, x) = np.divmod(chosen, columns), np.divmod(cells.argmax(axis=1)[chosen], width)
    return 2 * np.stack([column * width + x + 2, row * height + y + 2], axis=1).astype(np.float32)


def _follow(details: Array, seen: Array, points: Array, guess: Array) -> Match | None:
    shape, size = details.shape, details.shape[::-1]
    expected = project(guess, points)
    points = points[((expected > 2) & (expected < np.subtract(size, 3))).all(axis=1)]
    if len(points) < LEAST_INLIERS:
        return None
    if guess is not IDENTITY:  # the windows then need neither turn nor grow
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        seen = cv2.warpPerspective(seen, guess, size, None, flags, cv2.BORDER_REPLICATE)
    found, is_found, errors = cv2.calcOpticalFlowPyrLK(
        details, seen, points, points.copy(), None, None, (WINDOW, WINDOW), LEVELS, STOP
    )
    contrast = cv2.blur(cv2.absdiff(details, np.array(128.0)), (WINDOW, WINDOW))
    x, y = points.astype(int).T
    alike = np.where(is_found > 0, errors, np.inf).ravel() < MISMATCH * contrast[y, x]
    votes = np.where(np.abs(points[:, 1] / shape[0] - 0.5) > 0.5 - CAPTION_BAND, CAPTION_VOTE, 1)
    tried, points, found, votes = len(points), points[alike], found.reshape(-1, 2)[alike], votes[alike]
    if len(points) < LEAST_INLIERS:
        return None
    correction = _fit(points, found, votes, _ground(points, found, votes, shape), shape)
    inliers = np.count_nonzero(np.hypot(*(project(correction, points) - found).T) < INLIER)
    if inliers < max(LEAST_INLIERS, LEAST_SUPPORT * tried) or reach(correction, shape) > max(shape) / 3:
        return None
    homography = guess @ correction
    placed = project(homography, points)
    residuals = project(guess, found) - placed
    parallax = _at_other_depths(points, placed - points, residuals) / tried
    return Match(
        homography / homography[2, 2],
        points,
        residuals,
        inliers / tried,
        parallax,
    )


def _at_other_depths(points: Array, flow: Array, residuals: Array) -> int:
    """Such a point lies off along the scene's flow, as its neighbours do. One found by chance does not."""
    places, flow, moves = (pairs @ (1, 1j) for pairs in (points, flow, residuals))
    is_off = (np.abs(moves) > OUTLIER) & (np.abs((moves * flow.conj()).real) > 0.9 * np.abs(moves * flow))
    places, moves = places[is_off], moves[is_off]
    are_alike = (np.abs(moves - moves[:, None]) < INLIER) & (np.abs(places - places[:, None]) < 3 * WINDOW)
    return int(np.count_nonzero(are_alike.sum(axis=1) > 2))


def _ground(points: Array, found: Array, votes: Array, shape: Shape) -> Array:
    """Which points are the scene's. It surrounds an object, so their spread counts as their number does."""
    is_aside = np.abs(points[:, 0] / shape[1] - 0.5) > 0.5 - SIDE
    votes = np.where(votes < 1, votes**3, np.where(is_aside, SIDE_VOTE, 1))  # captions have the widest spread

    def merit(chosen: Array) -> float:
        if np.count_nonzero(chosen) < 3:
            return 0
        weights = votes[chosen]
        offsets = points[chosen] - weights @ points[chosen] / weights.sum()
        (xx, xy), (_, yy) = (offsets.T * weights) @ offsets
        return math.sqrt(max(xx * yy - xy * xy, 0))

    def most_alike(among: Array) -> Array:
        chosen = np.zeros(len(points), bool)
        if np.count_nonzero(among) >= LEAST_INLIERS:
            chosen[among] = cv2.estimateAffinePartial2D(
                points[among], found[among], None, cv2.RANSAC, INLIER, 100, 0.99, 0
            )[1].ravel()
        return chosen

    as_guessed = np.hypot(*(found - points).T) < INLIER / 2
    best = most_alike(np.ones(len(points), bool))
    best = max(best, most_alike(~best), key=merit)
    is_rival = np.count_nonzero(best & as_guessed) < np.count_nonzero(as_guessed) / 2
    return as_guessed if is_rival and INERTIA * merit(as_guessed) > merit(best) else best


def _fit(points: Array, found: Array, votes: Array, chosen: Array, shape: Shape) -> Array:
    """Reweighted least squares, which starts from the chosen points and takes in those that then fit."""
    half = max(shape) / 2
    centring = np.diag([1 / half, 1 / half, 1]) @ shift(-shape[1] / 2, -shape[0] / 2)
    before, after = project(centring, points), project(centring, found)
    terms: Array = np.zeros((len(points), 2, 8))
    terms[:, 0, :2] = terms[:, 1, 3:5] = before
    terms[:, 0, 2] = terms[:, 1, 5] = 1
    terms[:, :, 6:] = -after[:, :, None] * before[:, None]
    terms, flow, weights = terms.reshape(-1, 8), (after - before).ravel(), votes * chosen + 1e-9
    for _ in range(3):
        weighted = terms.T * weights.repeat(2)
        solution = cv2.solve(weighted @ terms + RIDGE, (weighted @ flow)[:, None])[1].ravel()
        errors = half * np.hypot(*(terms @ solution - flow).reshape(-1, 2).T)
        scale = min(0.1 + 2 * weights @ errors / weights.sum(), INLIER)
        weights = votes / (1 + (errors / scale) ** 2) ** 2
    return inverse(centring) @ (IDENTITY + np.append(solution, 0).reshape(3, 3)) @ centring
