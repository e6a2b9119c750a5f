"""Record every command's outputs on drawn footage, to show that a refactoring changes none of them.

    python -m tests.record_outputs before.json                  # on the commit before the change
    python -m tests.record_outputs after.json before.json       # lists the outputs that differ

Masks depend on the processor's vector instructions, so both records must come from one machine.
A clip that x264 has encoded can differ between two runs of one commit; compare such a clip's frames by eye.
"""

import contextlib
import hashlib
import json
import re
import shlex
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from bgseg.segmentation.subtractors import METHODS
from examples import draw
from tests.helpers import PARK, cli, read_rows, texture, walks, write_folder, write_video

GATE = "--line 'gate=50%,0 50%,100%' --zone left=0,0,50%,100% --units 20px/m"
COMMANDS = [
    *(f"run park -m {method} --end 80 -o {method}.mkv --background {method}.png" for method in METHODS),
    *(f"run park -m {m} --end 30 --save-model {m}.npz -o {m}" for m in METHODS if m not in ("mog2", "knn")),
    "run park --start 31 --load-model adaptive.npz -o resumed.avi --confidence soft.mkv --stats stats.csv",
    "run park --truth park --cleanup median:3,fill --scale 0.5 --roi 0,20%,100%,80% --overlay run.mkv",
    "run pan -o pan.mkv --foreground foreground.mkv --set look_ahead=0",
    "run thermal -o thermal.mkv",
    "run park -o park.mkv",
    "evaluate park.mkv park --json",
    f"track park -o t.txt -o t.csv -o t.json --overlay t.mkv --paths t.png {GATE}",
    f"track park --crossings c.csv --summary s.csv {GATE}",
    "track pan -o pan.csv --lag 0 --patience 1",
    "track park --start 80 --box 10,70,60,24 -o dcf.csv",
    "track park --start 80 --box 10,70,60,24 --tracker odfs -o odfs.csv",
    "track large.mp4 --objects 1 -o large.csv",
    "events park -o park.csv --clips clips --overlay events.mkv --linger 1 --gap 0.5",
    "events large.mp4 -o large.json --clips clips --overlay large.mkv",
    "events large.mp4 --clips clips-only --json",
    f"batch door -o night --events --continuous --paths {GATE}",
    "batch large.mp4 -o both --events --tracks --json",
    "batch arena -o trials --objects 1 --summary --paths --no-masks",
    "batch park -o scores -m adaptive -m fch",
    "compare park -m adaptive -m mog2 --end 100 -o report.html",
]


def draw_inputs():
    Path("park").symlink_to(PARK)
    draw.door(Path("door"))
    draw.arena(Path("arena"))
    images = [frame.image for frame in walks(1, 6, seconds=10, fps=25)]
    write_video("large.mp4", [cv2.resize(image, (1200, 720)) for image in images], "-pix_fmt", "yuv420p")
    write_folder("thermal", [image[..., 0].astype(np.uint16) + 29000 for image in images[:60]])
    scene = texture((120, 400), grain=2)
    views = [scene[:, 2 * index :][:, :200].copy() for index in range(80)]
    for index, view in enumerate(views):
        view[50:90, 150 - index :][:, :14] = (40, 40, 160)
    write_folder("pan", views)


def read_content(path):
    """Return what must not change in the file at `path`: not durations, timestamps or random ids."""
    if path.suffix in (".mkv", ".avi", ".mp4"):
        with av.open(path) as container:
            frames = container.decode(video=0)
            return b"".join(b"%r%b" % (f.time, f.to_ndarray(format="bgr24").tobytes()) for f in frames)
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return b"".join(name.encode() + np.asarray(archive[name]).tobytes() for name in sorted(archive))
    if path.name == "summary.csv":
        return repr([row | {"seconds": None} for row in read_rows(path)]).encode()
    if path.name == "parameters.yaml":  # its comments are prose
        return re.sub(rb"(?m)^#.*", b"", path.read_bytes())
    if path.suffix == ".html":  # its speeds vary
        return b"".join(re.findall(rb"data:image/[^\"]*", path.read_bytes()))
    return path.read_bytes()


def record_outputs():
    """Return a digest of each command's standard output and of each file that it writes."""
    digests = {}
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        draw_inputs()
        inputs = set(Path().rglob("*"))
        for command in COMMANDS:
            stdout = cli(*shlex.split(command)).stdout
            if not command.startswith("compare"):
                digests[command] = hashlib.sha256(stdout.encode()).hexdigest()
        for path in sorted(set(Path().rglob("*")) - inputs):
            if path.is_file() and ".bgseg" not in path.parts:
                digests[str(path)] = hashlib.sha256(read_content(path)).hexdigest()
    return digests


if __name__ == "__main__":
    record = record_outputs()
    Path(sys.argv[1]).write_text(json.dumps(record, indent=1))
    expected = json.loads(Path(sys.argv[2]).read_text()) if sys.argv[2:] else record
    differences = sorted({name for name, _ in record.items() ^ expected.items()})
    print(*differences, f"{len(differences)} of {len(expected)} outputs differ", sep="\n")
    sys.exit(bool(differences))
