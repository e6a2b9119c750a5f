"""A 16-bit empty scene works with the other options of `run`."""

from pathlib import Path

import cv2
import numpy as np

from tests.helpers import cli, iou, read_masks, write_folder
from tests.media.test_deep import thermal


def test_a_16_bit_empty_scene_allows_saving_and_loading_a_model():
    frames, truth = thermal()
    write_folder("frames", frames)
    cv2.imwrite("empty.png", frames[0])
    command = ("run", "frames", "--empty-scene", "empty.png")
    cli(*command, "-o", "whole")
    cli(*command, "--end", 25, "-o", "first", "--save-model", "model.npz", "--background", "background.png")
    cli(*command, "--start", 26, "-o", "second", "--load-model", "model.npz", "--save-model", "resumed.npz")
    cli(*command, "-o", "again", "--save-model", "whole.npz")
    assert cv2.imread("background.png").shape == (48, 64, 3)
    assert iou(read_masks("whole"), truth) > 0.85
    assert np.array_equal(read_masks("second"), read_masks("whole")[25:])
    resumed, uninterrupted = (np.load(Path(name)) for name in ("resumed.npz", "whole.npz"))
    assert np.array_equal(resumed["modes"], uninterrupted["modes"])
