"""Scenes, files and ways to run the command."""

import csv
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import psutil

import bgseg
from bgseg.core.frames import Frame

ROOT = Path(__file__).parent.parent
PARK = ROOT / "examples" / "park"
NASTY = "<img src=x onerror=alert(1)> $(id) '"
COMMAND = [sys.executable, "-m", "bgseg"]
FFMPEG = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y"]


def cli(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def start_cli(*arguments, **options):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, **options)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def ffmpeg(*arguments, feed=None):
    return subprocess.run(
        [*FFMPEG, *map(str, arguments)], input=feed or b"", check=True, stdout=subprocess.PIPE
    ).stdout


def texture(shape, seed=0, grain=1.5, mean=120, contrast=30):
    noise = np.random.default_rng(seed).standard_normal((*shape, 4)).astype(np.float32)
    noise = cv2.GaussianBlur(noise[..., :1] + 0.4 * noise[..., 1:], (0, 0), grain).reshape(*shape, 3)
    return np.clip(mean + contrast * noise / (noise.std() + 1e-6), 0, 255).astype(np.uint8)


def noisy(image, rng, sigma=2):
    return np.clip(image + rng.normal(0, sigma, image.shape), 0, 255).astype(np.uint8)


def moving_square(count=20, shape=(48, 64), side=14, first=3, speed=2, seed=0):
    """Frames and their true masks. The square appears at index `first`, and wraps around."""
    rng, ground = np.random.default_rng(seed), texture(shape, seed, mean=90, contrast=20)
    paint = texture(shape, seed + 1, 0.7, mean=215, contrast=40) // np.uint8((3, 1, 1))
    frames, masks = [], []
    for index in range(count):
        mask = np.zeros(shape, np.uint8)
        shift = speed * (index - first) % max(shape[1] - side, 1)
        if index >= first:
            mask[shape[0] // 3 : shape[0] // 3 + side, shift : shift + side] = 255
        frames.append(noisy(np.where(mask[..., None], np.roll(paint, shift, axis=1), ground), rng))
        masks.append(mask)
    return frames, masks


def write_video(path, frames, *encoder, fps=25):
    """Lossless unless `encoder` says otherwise."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rows, columns = frames[0].shape[:2]
    source = [
        "-f",
        "rawvideo",
        "-pix_fmt",
        "gray" if frames[0].ndim == 2 else "bgr24",
        "-s",
        f"{columns}x{rows}",
    ]
    encoder = encoder or ("-c:v", "ffv1")
    ffmpeg(*source, "-r", fps, "-i", "-", *encoder, f"file:{path}", feed=np.stack(frames).tobytes())
    return Path(path)


def write_folder(path, frames, pattern="in{:06d}.png", numbers=None):
    Path(path).mkdir(parents=True, exist_ok=True)
    for number, frame in zip(numbers or range(1, len(frames) + 1), frames, strict=True):
        name = pattern.format(number)
        (Path(path) / name).write_bytes(cv2.imencode(Path(name).suffix.lower(), frame)[1].tobytes())
    return Path(path)


def read_masks(path):
    """Through OpenCV, as another tool would."""
    if Path(path).is_dir():
        return np.array(
            [cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in sorted(Path(path).glob("*.png"))]
        )
    capture, masks = cv2.VideoCapture(str(path)), []
    while (read := capture.read())[0]:
        masks.append(read[1][..., 0])
    return np.array(masks)


def read_rows(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def segment(model, frames):
    return np.array([model.apply(frame) for frame in frames])


def as_run(frames, method=None, **values):
    """The masks that the command gives: with a look ahead, if the method has one."""
    model = bgseg.create(method, **values)
    model.prime(frames)
    return segment(model, frames)


def iou(a, b):
    a, b = np.asarray(a) > 0, np.asarray(b) > 0
    assert (a | b).any()
    return (a & b).sum() / (a | b).sum()


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def write_sequence(path, seed=0):
    """A labelled sequence in CDnet's layout."""
    frames, truth = moving_square(seed=seed)
    write_folder(f"{path}/input", frames)
    write_folder(f"{path}/groundtruth", truth, "gt{:06d}.png")
    return Path(path)


def write_long_video(path, repeats):
    short = write_video(Path(path).with_name(".short.mkv"), moving_square()[0])
    ffmpeg("-stream_loop", repeats - 1, "-i", short, "-c", "copy", path)
    short.unlink()
    return Path(path)


def with_bgseg_on_path():
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(ended, processes)), 20)


GROUND = texture((120, 200), grain=2, mean=140, contrast=15)


def walks(*starts, seconds=12, fps=10):
    """Each walk takes two seconds."""
    rng = np.random.default_rng(0)
    for index in range(seconds * fps):
        image = GROUND.copy()
        for progress in (index / fps - start for start in starts):
            if 0 <= progress <= 2:
                image[50:90, 10 + round(80 * progress) :][:, :14] = (40, 40, 160)
        yield Frame(noisy(image, rng), index + 1, index / fps)


def write_walks(path, *starts, seconds=12):
    return write_video(path, [frame.image for frame in walks(*starts, seconds=seconds)], fps=10)
