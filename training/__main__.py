"""Make the network's weights: python -m training WORK [--data DATA]

docs/training.md explains the stages. What is already in WORK is not made again.
"""

import copy
import hashlib
import logging
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
import torch

from bgseg.core.threads import available_cores
from bgseg.segmentation.subtractors.adaptive.network import WEIGHTS
from training import examples, folds, footage, unet

log = logging.getLogger("training")
SCENES_PER_SHARD = 50


class Stage(NamedTuple):
    """New examples, made with the last stage's network in the method; then more steps."""

    name: str
    shards: int
    steps: int
    rate: float
    reuses: tuple[str, ...] = ()  # earlier stages whose examples it also learns from
    keeps: float = 0  # the share of the earlier weights in the result, which steadies it on other footage


DRAWN = [
    Stage("first", 4, 1000, 5e-3),
    Stage("second", 10, 2500, 5e-3),
    Stage("third", 66, 26000, 4e-3, ("second",)),
]
MIXED = Stage("mixed", 24, 9000, 2.5e-3, ("third",), 0.4)
CUT_SHARE = 0.55


class Course:
    def __init__(self, work: Path, seed: int, effort: float, jobs: int) -> None:
        self.work, self._seed, self._effort, self._jobs = (
            work / f"seed{seed}-effort{effort:g}",
            seed,
            effort,
            jobs,
        )
        torch.manual_seed(seed)
        self.net = unet.UNet()
        self.weights: Path | None = None

    def take(self, stage: Stage, sequences: tuple[Path, ...] = ()) -> None:
        folder = self.work / stage.name
        folder.mkdir(parents=True, exist_ok=True)
        state, seed = folder / "state.pt", (self._seed, *stage.name.encode())
        before = copy.deepcopy(self.net.state_dict())
        if not state.exists():
            for sequence in sequences:
                footage.load(sequence, self.work / "footage")
            shards = [
                examples.Shard(
                    folder / f"{index}.npy",
                    (*seed, index),
                    SCENES_PER_SHARD,
                    self.weights,
                    sequences,
                    CUT_SHARE,
                )
                for index in range(max(round(stage.shards * self._effort), 1))
            ]
            log.info("%s: %d scenes", stage.name, len(shards) * SCENES_PER_SHARD)
            with ProcessPoolExecutor(self._jobs, multiprocessing.get_context("spawn")) as pool:
                list(pool.map(examples.make, [shard for shard in shards if not shard.path.exists()]))
            files = [shard.path for shard in shards]
            earlier = [file for name in stage.reuses for file in sorted((self.work / name).glob("*.npy"))]
            files = files * max(len(earlier) // len(files), 1) + earlier  # at least half of a batch is new
            unet.fit(self.net, files, round(stage.steps * self._effort), stage.rate, seed)
            torch.save(self.net.state_dict(), state)
        self.net.load_state_dict({k: v.lerp(before[k], stage.keeps) for k, v in torch.load(state).items()})
        self.weights = folder / "weights.npz"
        self.net.export(self.weights, [sequence.name for sequence in sequences])


@click.command(help=__doc__)
@click.argument("work", type=Path)
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Labelled sequences to mix in.")
@click.option("--leave-out", "fold", type=click.IntRange(0, folds.FOLDS - 1), help="One fold of the data.")
@click.option("-o", "--output", type=Path, default=WEIGHTS, help="Default: the package's own weights.")
@click.option("--check", type=Path, help="Also write one example with the network's output, for the tests.")
@click.option("--seed", default=0)
@click.option("--effort", default=1.0, help="Scales the numbers of scenes and steps.")
@click.option("--jobs", default=available_cores(), help="Processes that make the examples.")
def main(
    work: Path,
    data: Path | None,
    fold: int | None,
    output: Path,
    check: Path | None,
    seed: int,
    effort: float,
    jobs: int,
) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X", level=logging.INFO)
    torch.set_num_threads(1)  # a second gains little on so small a network, and changes the sums
    torch.set_flush_denormal(True)
    course = Course(work, seed, effort, jobs)
    for stage in DRAWN:
        course.take(stage)
    if data:
        sequences = folds.without_fold(data, fold)
        names = "/".join(sequence.name for sequence in sequences)
        course.take(MIXED._replace(name=f"mixed-{hashlib.sha256(names.encode()).hexdigest()[:8]}"), sequences)
    shutil.copy(course.weights, output)
    if check:
        course.net.save_check(course.work / DRAWN[-1].name / "0.npy", check)


if __name__ == "__main__":
    main()
