"""The findings at any frame under any recipe, computed from a warm-up that can be stated."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from bgseg.core.errors import BgsegError
from bgseg.pipeline.config import PipelineConfig
from bgseg.pipeline.results import RequestedOutputs
from bgseg.tune.frames import Frames
from bgseg.tune.run import Run

MOST_TABS = 3  # that keep their models


class SupersededError(Exception):
    """A newer request has come from the same tab."""


class Preview:
    """Tabs take turns, and each has its own run."""

    def __init__(self, frames: Frames, threads: int | None) -> None:
        self.frames, self._threads = frames, threads
        self._lock, self._tickets = threading.Lock(), itertools.count()
        self._latest: dict[str, int] = {}
        self._runs: OrderedDict[str, tuple[int, Run]] = OrderedDict()  # each with its warm-up

    @contextmanager
    def at(
        self, tab: str, recipe: PipelineConfig, wanted: RequestedOutputs, index: int, warm_up: int
    ) -> Iterator[tuple[Run, int]]:
        """A run that has passed that frame, or the nearest that can be read, and that frame's index.

        Playing on and stepping back keep the model. A change, or a jump, starts one `warm_up` frames earlier.
        """
        self._latest[tab] = ticket = next(self._tickets)
        with self._lock:
            while True:
                index = min(index, len(self.frames.numbers) - 1)
                old_warm_up, run = self._runs.pop(tab, (0, None))  # one that fails cannot go on
                if not (run and old_warm_up == warm_up and run.serves(recipe, wanted, index, warm_up)):
                    run = Run(self.frames, recipe, wanted, max(index - warm_up, 0), self._threads)
                while ticket == self._latest[tab] and run.advances_towards(index):
                    pass
                self._runs[tab] = warm_up, run
                while len(self._runs) > MOST_TABS:
                    self._runs.popitem(last=False)
                if ticket != self._latest[tab]:
                    raise SupersededError
                if (found := run.nearest(index)) is not None:
                    break
                if index < len(self.frames.numbers):  # or else the video was shorter than it declared
                    raise BgsegError(f"frame {self.frames.numbers[index]} cannot be read")
            yield run, found
