"""Ground truth, and the one way in which masks are paired with it."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bgseg.core.arrays import Array, Mask, Shape
from bgseg.core.errors import BgsegError
from bgseg.core.frame_range import FrameRange
from bgseg.evaluation import layouts
from bgseg.evaluation.metrics import Counts, Labels, count, scores
from bgseg.evaluation.series import Entry, open_truth
from bgseg.evaluation.values import labels_of
from bgseg.media import pictures
from bgseg.pipeline.loop import Sink
from bgseg.pipeline.results import FrameResult


class Truth:
    """The labelled frames of a sequence's folder, a ground-truth folder, a video or arrays.

    `frames` are the images, if any, after which the labels may be named.
    """

    def __init__(self, given: Any, frames: Sequence[Path] = ()) -> None:
        path = layouts.truth_of(given) or given if isinstance(given, Path) else None
        self.series = open_truth(path or given, frames)
        self.name = self.series.name
        self.files = [path, *self.series.files, *layouts.companions(path)] if path else []
        self._span = layouts.scored_span(path) if path else FrameRange()
        self._region_file = path and layouts.companion(path, layouts.REGION_FILE)
        self._region: Array | None = None
        if self._region_file:
            drawn = pictures.read_grey(self._region_file)
            inside = drawn > drawn.max() / 2
            # CDnet's own file for `traffic` has another size than the frames, but leaves nothing out.
            self._region = None if inside.all() else inside

    def entries(self) -> Generator[Entry]:
        return (entry for entry in self.series.entries() if self.is_scored(entry[0]))

    def is_scored(self, number: int) -> bool:
        return self._span.holds(number, 0)

    def labels(self, number: int, load: Callable[[], Array], shape: Shape) -> Labels:
        truth = load()
        if truth.shape != shape:
            raise BgsegError(
                f"{self.name}: frame {number} is {_size(truth.shape)} but its mask is {_size(shape)}"
            )
        labels = labels_of(truth, f"{self.name}, frame {number}")
        if self._region is None:
            return labels
        if self._region.shape != shape:
            sizes = f"is {_size(self._region.shape)} but the frames are {_size(shape)}"
            raise BgsegError(f"{self._region_file}: {sizes}; resize it, or move it away")
        return Labels(*(label & self._region for label in labels))


def _size(shape: Sequence[int]) -> str:
    return f"{shape[1]}x{shape[0]}"


class Cursor:
    """Finds the labels of frames that come in order. Labelled frames outside `span` are passed over."""

    def __init__(self, truth: Truth, span: FrameRange, remedy: str = "check the frame numbers") -> None:
        self._truth, self._span, self._remedy = truth, span, remedy
        self._entries = truth.entries()
        self._next = next(self._entries, None)
        self._started = False

    def find(self, number: int) -> Callable[[Shape], Labels] | None:
        """How to load a frame's labels, in any thread, for a mask of some shape."""
        while self._next and self._next[0] < number:
            if self._started or self._span.start == FrameRange.start:
                raise self._no_mask(self._next[0])
            self._next = next(self._entries, None)
        self._started = True
        if not self._next and self._truth.series.is_counted and self._truth.is_scored(number):
            remedy = "name each after its frame, as in gt000123.png"
            raise BgsegError(
                f"{self._truth.name}: has fewer pictures than frames, and does not say which frames "
                f"they label; {remedy if self._truth.files else 'give None for the others'}"
            )
        if not self._next or self._next[0] > number:
            return None
        entry, self._next = self._next, next(self._entries, None)
        return partial(self._truth.labels, *entry)

    def labels(self, number: int, mask: Mask) -> Labels | None:
        load = self.find(number)
        return load(mask.shape) if load else None

    def check_finished(self) -> None:
        if self._next and self._span.end == FrameRange.end:
            raise self._no_mask(self._next[0])

    def _no_mask(self, number: int) -> BgsegError:
        return BgsegError(
            f"{self._truth.name}: no mask for frame {number}, which is labelled; {self._remedy}"
        )

    def close(self) -> None:
        self._entries.close()


class Score(Sink[FrameResult]):
    """A fault in the ground truth ends the scoring, not the run; `result` raises it."""

    def __init__(self, truth: Truth, span: FrameRange) -> None:
        self._cursor = Cursor(truth, span)
        self._counts = Counts()
        self._fault: BgsegError | None = None

    def take(self, result: FrameResult) -> None:
        try:
            if not self._fault and (labels := self._cursor.labels(result.frame.number, result.mask)):
                self._counts = self._counts.plus(count(result.mask > 0, labels))
        except BgsegError as error:
            self._fault = error

    def discard(self) -> None:
        self._cursor.close()

    def result(self) -> dict[str, Any]:
        if self._fault:
            raise self._fault
        self._cursor.check_finished()
        return scores(self._counts)
