"""Fusion, the LBP map and fuzzy histograms in float64, straight from their definitions."""

import cv2
import numpy as np
from scipy import ndimage

from tests.segmentation.naive.afabs import integral, similarity, texture_features


def luma(frame):
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(float)


def pattern_bits(grey, points, radius, margin):
    y, x = np.indices(grey.shape)
    angles = 2 * np.pi * np.arange(points) / points
    offsets = np.rint(32 * radius * np.stack([-np.sin(angles), np.cos(angles)], 1)) / 32
    samples = [ndimage.map_coordinates(grey, (y + dy, x + dx), order=1, mode="mirror") for dy, dx in offsets]
    return np.stack(samples, -1) > grey[..., None] + margin + 1e-9


def fusion_features(frame, name):
    blue, green, red = np.moveaxis(frame.astype(float), 2, 0)
    grey, y = np.pad(luma(frame), 1, mode="reflect"), 0.299 * red + 0.587 * green + 0.114 * blue
    gradient = np.abs(grey[1:-1, 2:] - grey[1:-1, :-2]) + np.abs(grey[2:, 1:-1] - grey[:-2, 1:-1])
    sets = {
        "i-st": np.moveaxis(texture_features(frame[..., 1]), 2, 0),
        "rgb": (red, green, blue),
        "rg-gradient": (red, green, gradient.clip(max=255)),
        "rg-lbp": (red, green, pattern_bits(luma(frame), 8, 1, 0) @ 2 ** np.arange(8)),
        "ohta": ((red + green + blue) / 3, (red - blue) / 2 + 127.5, (2 * green - red - blue) / 4 + 127.5),
        "ycbcr": (y, (blue - y) / 1.772 + 127.5, (red - y) / 1.402 + 127.5),
    }
    return np.stack(sets[name], -1)


def fusion_masks(frames, name, sugeno, threshold, rate=0.03, foreground_rate=0.001):
    mu = (0.45, 0.25, 0.15, 0.25) if name == "i-st" else (1 / 3,) * 3
    model, masks = fusion_features(frames[0], name), []
    for frame in frames:
        pixel = fusion_features(frame, name)
        masks.append(integral(similarity(pixel, model), mu, sugeno) < threshold)
        model += np.where(masks[-1], foreground_rate, rate)[..., None] * (pixel - model)
    return masks


def lbp_som_masks(frames, points=8, radius=2, colour=1, threshold=0.06, k=3, training=10, shadows=True):
    def describe(frame):
        wide = np.pad(luma(frame), 12, mode="reflect")
        bits = ndimage.uniform_filter(pattern_bits(wide, points, radius, 5).astype(float), (3, 3, 0))
        return np.concatenate([frame / 255, bits[12:-12, 12:-12]], -1)

    row, column = np.divmod(np.arange(9), 3)
    pulls = (1 - np.abs(row - row[:, None]) / 2) * (1 - np.abs(column - column[:, None]) / 2)
    maps, masks = np.repeat(describe(frames[0])[:, :, None], 9, 2), [np.zeros(frames[0].shape[:2], bool)]
    for t, frame in enumerate(frames[1:], 1):
        pixel = describe(frame)[:, :, None]
        squares = (maps - pixel) ** 2
        texture = squares[..., 3:].mean(-1)
        distance = texture + colour**2 * squares[..., :3].sum(-1)
        winner = distance.argmin(2)
        matched = distance.min(2) <= threshold
        if shadows:
            seen, learnt = pixel[:, :, 0, :3], maps[:, :, 4, :3]
            along, ours, theirs = (
                (a * b).sum(-1) for a, b in ((seen, learnt), (seen, seen), (learnt, learnt))
            )
            same_texture = np.take_along_axis(texture, winner[..., None], 2)[..., 0] <= 1.2 * threshold
            matched |= (
                (0.35 * theirs < along) & (along < theirs) & (along**2 > 0.995 * ours * theirs) & same_texture
            )
        masks.append(
            (ndimage.uniform_filter(matched * 1.0, 2 * k + 1, mode="nearest") < 0.5) & (t >= training)
        )
        rate = np.where(masks[-1], 0.001, 0.05 + 0.95 * max(1 - t / training, 0))
        maps += (rate[..., None] * pulls[winner])[..., None] * (pixel - maps)
    return masks


def fch_masks(frames, table, window, threshold):
    def describe(frame):
        memberships = table[(frame // 16).astype(int) @ (256, 16, 1)]
        return ndimage.uniform_filter(memberships, (window, window, 0), mode="mirror")

    model, masks = describe(frames[0]), []
    for frame in frames:
        histogram = describe(frame)
        masks.append(np.rint(255 * np.minimum(histogram, model).sum(-1)) < 255 * threshold)
        model += np.where(masks[-1], 0.001, 0.01)[..., None] * (histogram - model)
    return masks
