import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import bgseg
from bgseg.evaluation.metrics import Counts, scores
from tests.helpers import (
    cli,
    ffmpeg,
    moving_square,
    names,
    read_rows,
    write_folder,
    write_sequence,
    write_video,
)

FRAMES, TRUTH = moving_square(12)
MASKS = [np.roll(mask, 3, axis=1) for mask in TRUTH]
EXPECTED = {
    "frames": 12,
    "tp": 9 * 14 * 11,
    "fp": 9 * 14 * 3,
    "fn": 9 * 14 * 3,
    "tn": 12 * 48 * 64 - 9 * 14 * 17,
}


def counts(result):
    return {key: result[key] for key in EXPECTED}


def test_metrics_by_hand():
    result = scores(Counts(frames=2, tp=6, fp=2, fn=4, tn=88))
    f0, f1 = 176 / 182, 12 / 18
    expected = {"recall": 0.6, "specificity": 88 / 90, "fpr": 2 / 90, "fnr": 0.4, "pwc": 6, "precision": 0.75}
    expected |= {"f_measure": f1, "f1": f1, "f0": f0, "f_joint": 2 * f0 * f1 / (f0 + f1), "ace": 3}
    assert {key: result[key] for key in expected} == pytest.approx(expected)


@given(st.tuples(*[st.integers(0, 3)] * 4))
def test_f_is_null_only_without_any_foreground(cells):
    assert (scores(Counts(1, *cells))["f_measure"] is None) == (sum(cells[:3]) == 0)


def test_cdnets_labels_and_temporal_roi():
    write_folder("s/groundtruth", [np.uint8([[0, 50, 85, 170, 255] * 2])] * 4, "gt{:06d}.png")
    Path("s/temporalROI.txt").write_text("\ufeff2 3\r\n")
    write_folder("masks", [np.uint8([[255] * 5 + [0] * 5])] * 2, "bin{:06d}.png", [2, 3])
    for truth in ("s", "s/groundtruth"):
        assert counts(bgseg.evaluate("masks", truth)) == {"frames": 2, "tp": 2, "fp": 4, "fn": 2, "tn": 4}


def with_shadows(mask):
    return np.where(np.arange(48)[:, None] > 40, 127, mask).astype(np.uint8)


def write_palette(folder, masks, colour):
    Path(folder).mkdir()
    for number, mask in enumerate(masks, 1):
        image = Image.fromarray(mask // 255)
        image.putpalette([0, 0, 0, *colour])
        image.save(f"{folder}/{number}.png")
    return folder


def with_alpha(colours, alpha):
    return np.dstack([np.broadcast_to(colours, (*alpha.shape, 3)), alpha]).astype(np.uint8)


def write_alpha_video(name, masks):
    ffmpeg(
        "-i",
        write_folder(name, [with_alpha(0, m) for m in masks]) / "in%06d.png",
        "-c:v",
        "ffv1",
        f"{name}.mkv",
    )
    return f"{name}.mkv"


LOSSY = ("-c:v", "libx264", "-crf", "18", "-pix_fmt", "yuv420p")
FORMS = {
    "png": lambda name, masks: write_folder(name, masks),
    "0/1": lambda name, masks: write_folder(name, [mask // 255 for mask in masks]),
    "0/128": lambda name, masks: write_folder(name, [mask & 128 for mask in masks]),
    "0/127": lambda name, masks: write_folder(name, [mask & 127 for mask in masks]),
    "0/127 jpeg": lambda name, masks: write_folder(name, [mask & 127 for mask in masks], "{}.jpg"),
    "alpha on black": lambda name, masks: write_folder(name, [with_alpha(0, mask) for mask in masks]),
    "alpha on white": lambda name, masks: write_folder(name, [with_alpha(255, mask) for mask in masks]),
    "alpha on a photo": lambda name, masks: write_folder(name, [with_alpha(FRAMES[0], m) for m in masks]),
    "opaque": lambda name, masks: write_folder(name, [with_alpha(m[..., None], m | 255) for m in masks]),
    "alpha video": write_alpha_video,
    "16-bit": lambda name, masks: write_folder(name, [mask * np.uint16(257) for mask in masks]),
    "jpeg": lambda name, masks: write_folder(name, masks, "{}.jpg"),
    "white palette": lambda name, masks: write_palette(name, masks, (255, 255, 255)),
    "red palette": lambda name, masks: write_palette(name, masks, (128, 0, 0)),
    "0/1 video": lambda name, masks: write_video(f"{name}.mkv", [mask // 255 for mask in masks]),
    "lossy video": lambda name, masks: write_video(f"{name}.mp4", masks, *LOSSY),
}


@pytest.mark.parametrize("form", FORMS)
def test_masks_and_truth_in_any_form_score_alike(form):
    assert counts(bgseg.evaluate(FORMS[form]("a", MASKS), write_folder("b", TRUTH))) == EXPECTED
    assert counts(bgseg.evaluate(write_folder("c", MASKS), FORMS[form]("d", TRUTH))) == EXPECTED


@pytest.mark.parametrize("form", ["png", "lossy video"])
def test_shadows_are_background(form):
    masks = FORMS[form]("a", [with_shadows(mask) for mask in MASKS])
    assert counts(bgseg.evaluate(masks, write_folder("b", TRUTH))) == EXPECTED


def test_255_among_object_numbers_is_void():
    void = np.arange(48)[:, None] > 40
    truth = write_folder("truth", [np.where(void, 255, mask // 255).astype(np.uint8) for mask in TRUTH])
    expected = EXPECTED | {"tn": EXPECTED["tn"] - 12 * 7 * 64}
    assert counts(bgseg.evaluate(write_folder("masks", MASKS), truth)) == expected
    with pytest.raises(bgseg.BgsegError, match="use one scale"):
        bgseg.evaluate(truth, write_folder("plain", TRUTH))


def test_a_series_of_two_scales_is_refused():
    with pytest.raises(bgseg.BgsegError, match="use one scale"):
        bgseg.evaluate(write_folder("a", [*MASKS[:-1], MASKS[-1] // 255]), write_folder("b", TRUTH))


def test_pixels_outside_roi_bmp_are_not_scored():
    write_sequence("s")
    inside = np.zeros((48, 64), np.uint8)
    inside[:20] = 255
    cv2.imwrite("s/ROI.bmp", inside)
    for result in (
        bgseg.evaluate("s/groundtruth", "s"),
        json.loads(cli("run", "s", "--truth", "s", "--json").stdout),
    ):
        assert result["tp"] + result["fn"] == 17 * 14 * 4
        assert sum(counts(result).values()) == 20 + 20 * 20 * 64
    cv2.imwrite("s/ROI.bmp", inside[:, :9])
    assert "ROI.bmp: is 9x48" in cli("evaluate", "s/groundtruth", "s", status=1).stderr


@pytest.mark.parametrize("labelled", [[5], [4, 9]], ids=str)
def test_sparse_truth_keeps_the_numbers_in_its_names(labelled):
    write_folder("truth", [TRUTH[number - 1] for number in labelled], "frame_{:04d}_cam1.png", labelled)
    assert bgseg.evaluate(write_folder("masks", TRUTH), "truth")["f_measure"] == 1


def test_truth_named_by_the_clock_is_paired_by_name_or_refused():
    times = [f"12-{second // 60:02d}-{second % 60:02d}" for second in range(54, 66)]
    write_folder("s/input", FRAMES, "{}.png", times)
    write_folder("s/groundtruth", TRUTH[4::5], "gt_{}.png", times[4::5])
    assert bgseg.evaluate(write_folder("masks", TRUTH), "s")["f_measure"] == 1
    write_folder("alone", TRUTH[4:7], "{}.png", times[4:7])
    with pytest.raises(bgseg.BgsegError, match="which frames they label"):
        bgseg.evaluate("masks", "alone")


def test_photographs_are_not_taken_for_masks():
    with pytest.raises(bgseg.BgsegError, match="no mask"):
        bgseg.evaluate(write_folder("a", FRAMES), write_folder("b", TRUTH))


@pytest.mark.parametrize(
    ("frame", "label"), [("b{:05d}.bmp", "hand_segmented_{:05d}.BMP"), ("trees{}.bmp", "gt_new_trees{}.bmp")]
)
def test_truth_that_lies_among_the_frames(frame, label):
    write_folder("s", FRAMES, frame, range(1000, 1012))
    write_folder("s", [TRUTH[8] - TRUTH[8] // 80], label, [1008])
    result = json.loads(cli("run", "s", "--truth", "s", "--json").stdout)
    assert (result["frames"], result["tp"] + result["fn"]) == (1, 14 * 14)
    assert names() == ["s"]


def test_every_output_scores_alike_with_gaps_in_its_numbers():
    frames, truth = moving_square(8, (49, 65))
    numbers = [0, 1, 2, 5, 6, 9, 20, 21]
    write_folder("s/input", frames, numbers=numbers)
    write_folder("s/groundtruth", truth, numbers=numbers)
    outputs = ["m.mkv", "m.avi", "m.mp4", "png"]
    direct = json.loads(cli("run", "s", "--truth", "s", "--json", *(f"--output={o}" for o in outputs)).stdout)
    assert direct["tp"] > 0
    for output in outputs:
        assert counts(bgseg.evaluate(output, "s")) == counts(direct)


def test_a_missing_or_misfit_mask_is_an_error():
    write_folder("truth", TRUTH, numbers=range(12))
    write_video("m.mkv", MASKS)
    assert "no mask for frame 0" in cli("evaluate", "m.mkv", "truth", status=1).stderr
    assert (
        counts(json.loads(cli("evaluate", "m.mkv", "truth", "--first-frame", 0, "--json").stdout)) == EXPECTED
    )
    write_folder("small", [cv2.resize(mask, (32, 24)) for mask in MASKS], numbers=range(12))
    assert "64x48 but its mask is 32x24" in cli("evaluate", "small", "truth", status=1).stderr


def test_run_scores_only_its_span_but_misses_no_label():
    write_sequence("s")
    assert (
        json.loads(cli("run", "s", "--truth", "s", "--start", 3, "--end", 9, "--json").stdout)["frames"] == 7
    )
    Path("s/input/in000020.png").unlink()
    assert "no mask for frame 20" in cli("run", "s", "--truth", "s", status=1).stderr


def test_min_f():
    write_folder("masks", MASKS)
    write_folder("truth", TRUTH)
    assert "0.7857" in cli("evaluate", "masks", "truth", "--min-f", 0.78).stdout
    cli("evaluate", "masks", "truth", "--min-f", 0.79, status=4)
    write_folder("empty", TRUTH[:2])
    assert "undefined" in cli("evaluate", "empty", "empty", "--min-f", 0, status=4).stderr


def test_a_data_set_has_both_means_and_names_what_is_missing():
    for name, masks in (("a/one", TRUTH), ("a/two", TRUTH), ("=b/three", MASKS)):
        write_folder(f"data/{name}/groundtruth", TRUTH)
        write_folder(f"results/{name}", masks)
    result = json.loads(
        cli("evaluate", "results", "data", "--json", "--csv", "s.csv", "--per-frame", "f.csv").stdout
    )
    assert result["overall"]["f_measure"] == pytest.approx((2 + 11 / 14) / 3)
    assert result["mean_of_categories"]["f_measure"] == pytest.approx((1 + 11 / 14) / 2)
    assert read_rows("s.csv")[0]["name"] == "'=b/three"
    assert sum(int(row["fp"]) for row in read_rows("f.csv")) == EXPECTED["fp"]
    shutil.rmtree("results/a/two")
    done = cli("evaluate", "results", "data", status=3)
    assert "a/two" in done.stderr and "mean of sequences" in done.stdout
