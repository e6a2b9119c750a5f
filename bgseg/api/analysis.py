"""The Python functions that segment, track and score."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from bgseg.analytics.events import Event
from bgseg.analytics.lines import Crossing
from bgseg.analytics.trajectories import FrameAnalytics, Summary
from bgseg.core import paths
from bgseg.core.arrays import Array
from bgseg.core.errors import ParameterError
from bgseg.core.frame_range import InputConfig
from bgseg.core.frames import Frame
from bgseg.core.params import plain_key
from bgseg.detection.boxes import Box
from bgseg.evaluation.stored import Evaluation
from bgseg.media import open_source
from bgseg.media.iterable import IterableSource
from bgseg.media.source import Source
from bgseg.pipeline.config import PipelineConfig, fields_of, resolve, resolve_saved
from bgseg.pipeline.loop import iterate_results
from bgseg.pipeline.results import RequestedOutputs
from bgseg.pipeline.runner import PipelineRunner
from bgseg.segmentation.segmenter import Segmenter

Name = str | os.PathLike[str]
Footage = Name | Iterable[Frame] | Iterable[Array]
Masks = Name | Iterable[Array | None] | Mapping[int, Array]


def create(
    method: str | None = None, *, config: Name | None = None, threads: int | None = None, **values: Any
) -> Segmenter:
    """Make a background model.

    Args:
        method: One of those that `bgseg methods` lists. The default is the file's, or else "adaptive".
        config: A YAML parameter file. Its span and its rules for tracks and events do not concern a model.
        threads: The default is all cores. The masks do not depend on it.
        **values: The method's parameters; `cleanup`, `scale`, `roi`, `exclude` and `empty_scene`; and `fps`
            (25), the rate of frames that come without a time. They override the file.

    Raises:
        ParameterError: A key is unknown, or a value is out of range.

    Example:
        >>> model = bgseg.create("afabs-choquet", TP=0.8, cleanup="median:5", roi="0,20%,100%,80%")
        >>> model.apply(numpy.zeros((48, 64, 3), numpy.uint8)).shape
        (48, 64)
    """
    return _model(resolve(method, config, _given(values)), values, threads)


def load(path: Name, *, threads: int | None = None, **values: Any) -> Segmenter:
    """A saved model, which goes on with the settings that it had.

    Args:
        path: A file from `Segmenter.save` or from `bgseg run`.
        threads: The default is all cores.
        **values: Other values for `cleanup`, `roi`, `exclude` and `fps`.

    Raises:
        BgsegError: The file is damaged, or from a newer bgseg.

    Example:
        >>> model = bgseg.create(hold=30)
        >>> _ = model.apply(numpy.zeros((48, 64), numpy.uint8))
        >>> model.save("camera.npz")
        >>> bgseg.load("camera.npz", cleanup="fill").background().shape
        (48, 64)
    """
    file = paths.local(path)
    model = _model(resolve_saved(file, None, None, _given(values)), values, threads)
    model.restore(file)
    return model


class Tracks(Iterator[Box]):
    """What `track` gives. `crossings` and `summary` grow as its boxes are taken.

    If either is asked for before the first box, the whole input is read.

    Example:
        >>> tracks = bgseg.track("examples/park/input.mp4", line={"path": "50%,0 50%,100%"})
        >>> [crossing.direction for crossing in tracks.crossings], len(tracks.summary)
        (['left', 'right', 'left'], 3)
    """

    def __init__(self, source: Source, runner: PipelineRunner) -> None:
        self._crossings: list[Crossing] = []
        self._summary: list[Summary] = []
        self._boxes: Generator[Box] = self._read(source, runner)
        self._has_started = False

    def _read(self, source: Source, runner: PipelineRunner) -> Generator[Box]:
        with closing(iterate_results(source, runner)) as stream:
            for found in stream:
                yield from self._iterate_boxes(found.moments)

    def _iterate_boxes(self, moments: list[FrameAnalytics]) -> Iterator[Box]:
        for moment in moments:
            self._crossings += moment.crossings
            self._summary += moment.summaries
            yield from moment.boxes

    def __next__(self) -> Box:
        self._has_started = True
        return next(self._boxes)

    def close(self) -> None:
        """Stop reading.

        Example:
            >>> bgseg.track("examples/park/input.mp4").close()
        """
        self._boxes.close()

    def _start(self) -> None:
        if not self._has_started:
            self._boxes = (box for box in list(self))

    @property
    def crossings(self) -> list[Crossing]:
        """Named tuples of `line`, `id`, `frame`, `time` and `direction`."""
        self._start()
        return self._crossings

    @property
    def summary(self) -> list[Summary]:
        """A dict for each object that has gone, with the columns of `bgseg track --summary`."""
        self._start()
        return self._summary


def track(source: Footage, box: str | Sequence[float] | None = None, **values: Any) -> Tracks:
    """The boxes of every moving object, of an arena's animals, or of one chosen object, frame after frame.

    Args:
        source: A path, what `read` gives, or any iterable of `Frame` or of uint8 arrays. Arrays are
            numbered from 1, and lie 1 / `fps` apart. What can be read only once gets no look ahead.
        box: X, Y, W, H of the one object to follow, in the first frame.
        **values: `start`, `end` and `fps`; `min_area`, `max_area`, `patience` and `lag`; `objects`;
            `tracker` and `seed`; `line`, `zone` and `units`; and the arguments of `create`.

    Returns:
        An iterator of named tuples: `frame`, `time`, `id`, `x`, `y`, `w`, `h`, `confidence`, `cx`, `cy` and
        `area`, in input pixels. It also has `crossings` and `summary`.

    Example:
        >>> sorted({box.id for box in bgseg.track("examples/park/input.mp4", min_area="0.2%")})
        [1, 2, 3]
    """
    return Tracks(*_create_runner(source, RequestedOutputs.TRACKS, values | {"box": box}))


def events(source: Footage, **values: Any) -> Iterator[Event]:
    """Each motion event, as soon as it has ended.

    Args:
        source: As for `track`.
        **values: `min_length`, `gap` and `linger`, and those of `track`.

    Returns:
        Named tuples of `start_frame`, `end_frame`, `start_time`, `end_time`, `duration`, `peak_area`, and
        the bounding box `x`, `y`, `w`, `h`.

    Example:
        >>> [event.end_frame for event in bgseg.events("examples/park/input.mp4", end="5s", gap=1)]
        [126]
    """
    frames, runner = _create_runner(source, RequestedOutputs.EVENTS, values)
    return (ended.event for result in iterate_results(frames, runner) for ended in result.events)


def evaluate(
    masks: Masks, truth: Masks, first_frame: int | None = None, per_frame: bool = False
) -> dict[str, Any]:
    """Score masks against ground truth, by CDnet's rules.

    Args:
        masks: A folder, a video or a tree of results. Or arrays, boolean or of numbers: one mask, an iterable
            of them, or a dict of them by frame number.
        truth: A sequence's folder, its ground truth, a data set's root, or arrays, among which None stands
            for a frame that has no labels.
        first_frame: The number of the first mask in a video or among arrays, if that is not 1.
        per_frame: Also give each frame's counts, under "per_frame".

    Returns:
        `f_measure`, `precision`, `recall` and the other keys of docs/evaluate.md.

    Example:
        >>> truth = numpy.zeros((2, 10, 10), bool)
        >>> truth[:, :4] = True
        >>> bgseg.evaluate(numpy.roll(truth, 1, axis=1), truth)["f_measure"]
        0.75
    """
    given = (paths.local(side) if isinstance(side, str | os.PathLike) else side for side in (masks, truth))
    return Evaluation(next(given), next(given), first_frame).scores(per_frame)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _model(recipe: PipelineConfig, values: Mapping[str, Any], threads: int | None) -> Segmenter:
    for key in _given(values):
        part, parameter = fields_of(recipe.method).get(plain_key(key), ("params", None))
        if parameter and part not in ("params", "shaping") and parameter.key != "fps":
            raise ParameterError(
                f"a model takes no {key}; give it to bgseg.read, bgseg.track or bgseg.events"
            )
    return Segmenter(recipe.settings, threads, recipe.reading.fps)


def _create_runner(
    footage: Footage, wanted: RequestedOutputs, values: Mapping[str, Any]
) -> tuple[Source, PipelineRunner]:
    given = _given(values)
    threads = given.pop("threads", None)
    recipe = resolve(given.pop("method", None), given.pop("config", None), given)
    if isinstance(footage, str | os.PathLike):
        source = open_source(os.fspath(footage), recipe.reading)
    elif isinstance(footage, Source) and recipe.reading.span == InputConfig().span:
        source = footage
    else:
        source = IterableSource(footage, recipe.reading.span, recipe.reading.fps)
    return source, PipelineRunner(recipe, wanted, threads)
