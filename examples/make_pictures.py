"""Make the pictures of the README and the guides. In the clone: python -m examples.make_pictures [FOLDER]"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import bgseg
from bgseg.core.arrays import Array
from examples import draw

SHOWN = 135  # the frame of the park


def command(folder: Path, words: str) -> None:
    subprocess.run([sys.executable, "-m", "bgseg", *words.split(), "--quiet"], cwd=folder, check=True)


def frame_of(video: Path, number: int) -> Array:
    return next(iter(bgseg.read(video, number, number))).image


def row(panels: dict[str, Array]) -> Array:
    """Side by side, each above its caption."""
    framed = []
    for caption, panel in panels.items():
        panel = cv2.copyMakeBorder(panel, 3, 27, 3, 3, cv2.BORDER_CONSTANT, value=(255, 255, 255))
        framed.append(cv2.putText(panel, caption, (4, len(panel) - 9), 0, 0.5, (40, 40, 40), 1, cv2.LINE_AA))
    return np.hstack(framed)


def pictures(work: Path) -> dict[str, Array]:
    for name, scene in draw.SCENES.items():
        scene(work / name)
    command(work, "batch door -o night --events --continuous --no-masks")
    command(work, "track arena/mouse.mp4 --objects 1 --zone centre=25%,25%,50%,50% --paths paths.png")
    shake, masks = frame_of(work / "data-set/hard/shake", SHOWN), {}
    for method in ("adaptive", "mog2"):
        command(work, f"run data-set/hard/shake -m {method} -o {method}.mkv")
        masks[method] = frame_of(work / f"{method}.mkv", SHOWN)
    footage = {
        "A door camera at night": frame_of(work / "door/02-00-20.mp4", 126),
        "A mouse in an arena": frame_of(work / "arena/mouse.mp4", 90),
        "Water, leaves and a camera that shakes": shake,
    }
    results = {
        "Events: the visitor, not rain or headlights": cv2.imread(str(min(work.glob("night/*_clips/*.jpg")))),
        "Tracks: its path, and its time in a zone": cv2.imread(str(work / "paths.png")),
        "Masks: only the moving objects": masks["adaptive"],
    }
    methods = {"A camera that shakes": shake, "MOG2": masks["mog2"], "adaptive": masks["adaptive"]}
    return {"jobs.png": np.vstack([row(footage), row(results)]), "mog2.png": row(methods)}


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "docs" / "images"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        for name, picture in pictures(Path(work)).items():
            cv2.imwrite(str(folder / name), picture, (cv2.IMWRITE_PNG_COMPRESSION, 9))
