"""Colour matrices: for downsampled planes, and for the colour spaces that libswscale refuses."""

import functools

import cv2
import numpy as np

from bgseg.core.arrays import Array, Image

# Matrix coefficients of ITU-T H.273, which are also the values of FFmpeg's AVColorSpace.
UNSPECIFIED, YCGCO, BT2020_CONSTANT_LUMINANCE, ICTCP = 2, 8, 10, 14
HLG_TRANSFER = 18
# The weights of red and blue in luma.
LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    UNSPECIFIED: (0.299, 0.114),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}
# ITU-R BT.2100, table 7, in units of 1/4096.
_RGB_TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
_PQ_LMS_TO_ICTCP = np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096
_HLG_LMS_TO_ICTCP = np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096


def _get_range_matrix(is_full_range: bool) -> Array:
    """Return the 4x4 affine map from 8-bit code values to luma in [0, 1] and chroma in [-0.5, 0.5]."""
    scales = 1 / np.array([255, 255, 255] if is_full_range else [219, 224, 224])
    matrix = np.diag([*scales, 1])
    matrix[:3, 3] = -scales * (0 if is_full_range else 16, 128, 128)
    return matrix


@functools.cache
def get_yuv_to_bgr_matrix(colorspace: int, is_full_range: bool) -> Array:
    """Return the 3x4 matrix for `cv2.transform`. `colorspace` is a key of LUMA_WEIGHTS."""
    red_weight, blue_weight = LUMA_WEIGHTS[colorspace]
    blue = np.array([1, 2 * (1 - blue_weight), 0, 0])
    red = np.array([1, 0, 2 * (1 - red_weight), 0])
    green = ((1, 0, 0, 0) - red_weight * red - blue_weight * blue) / (1 - red_weight - blue_weight)
    return 255 * np.array([blue, green, red]) @ _get_range_matrix(is_full_range)


def convert_to_bgr(planes: Array, colorspace: int, transfer: int, is_full_range: bool) -> Image:
    """Convert YCgCo, ICtCp or constant-luminance BT.2020 to BGR with the same primaries and transfer curve.

    Args:
        planes: float32 code values on the 8-bit scale, of shape (rows, columns, 3).
    """
    values = cv2.transform(planes, _get_range_matrix(is_full_range)[:3])
    if colorspace == YCGCO:
        bgr = cv2.transform(values, np.array([[1, -1, -1], [1, 1, 0], [1, -1, 1]], float))
    elif colorspace == ICTCP:
        is_hlg = transfer == HLG_TRANSFER
        lms = cv2.transform(values, np.linalg.inv(_HLG_LMS_TO_ICTCP if is_hlg else _PQ_LMS_TO_ICTCP))
        curve = _compute_hlg_curve() if is_hlg else _compute_pq_curve()
        bgr = _encode(cv2.transform(_linearize(lms, curve), np.linalg.inv(_RGB_TO_LMS)[::-1]), curve)
    else:  # BT.2020, table 4: blue and red differences have one scale for each sign, and luma is linear light
        luma, blue_difference, red_difference = cv2.split(values)
        blue = luma + blue_difference * np.where(blue_difference <= 0, 1.9404, 1.5816)
        red = luma + red_difference * np.where(red_difference <= 0, 1.7184, 0.9936)
        curve = _compute_bt2020_curve()
        green = _linearize(luma, curve) - 0.2627 * _linearize(red, curve) - 0.0593 * _linearize(blue, curve)
        bgr = np.dstack([blue, _encode(green / 0.6780, curve), red])
    return np.rint(255 * bgr.clip(0, 1)).astype(np.uint8)


# A curve is the linear light at these signal values.
_SIGNAL = np.linspace(0, 1, 1024)


def _linearize(signal: Array, curve: Array) -> Array:
    return np.interp(signal, _SIGNAL, curve)


def _encode(light: Array, curve: Array) -> Array:
    return np.interp(light, curve, _SIGNAL)


def _compute_pq_curve() -> Array:
    power = _SIGNAL ** (1 / 78.84375)
    return (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)


def _compute_hlg_curve() -> Array:
    return np.where(
        _SIGNAL <= 0.5, _SIGNAL**2 / 3, (np.exp((_SIGNAL - 0.55991073) / 0.17883277) + 0.28466892) / 12
    )


def _compute_bt2020_curve() -> Array:
    return np.where(_SIGNAL < 0.081, _SIGNAL / 4.5, ((_SIGNAL + 0.099) / 1.099) ** (1 / 0.45))
