"""The one loop: source -> analysis -> consumers, each in its own thread."""

import contextlib
import signal
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from bgseg.core.frames import Frame
from bgseg.core.progress import progress_bar
from bgseg.core.threads import QUEUE_DEPTH, Worker, stop_signals
from bgseg.media.source import Source
from bgseg.pipeline.results import FinalResult


class Runner[Result](Protocol):
    """A `PipelineRunner`, or several side by side."""

    def begin(self, source: Source) -> Generator[Frame]: ...

    def process(self, frame: Frame, /) -> Result: ...

    def end(self) -> FinalResult: ...


def iterate_results[T](source: Source, runner: Runner[T]) -> Generator[T | FinalResult]:
    """Yield each frame's result, then the final one. All commands, pages and Python consume this."""
    with contextlib.closing(runner.begin(source)) as frames:
        yield from map(runner.process, frames)
    yield runner.end()


class Sink[T]:
    """Takes each frame's findings. Creates nothing before the first."""

    def take(self, result: T) -> None:
        pass

    def take_final(self, result: FinalResult) -> None:
        """Called once, between the last frame and `close`."""

    def close(self) -> None:
        """Finish the output with the frames taken so far."""

    def discard(self) -> None:
        """Remove whatever is unfinished. This may follow `close`."""


@dataclass
class RunStats:
    frames: int = 0
    seconds: float = 0.0
    interrupted: bool = False


def run[T](
    source: Source, runner: Runner[T], consumers: Sequence[Sink[T]], progress: bool = False
) -> RunStats:
    """Ctrl-C, SIGTERM and SIGHUP end the frames early, so that the consumers close as usual.

    A consumer whose reader has had enough, as `head` does, drops out; the others get every frame.
    """
    outcome, began = RunStats(), time.perf_counter()
    failures: dict[Sink[T], Exception] = {}
    listening = list(consumers)

    def consume(found: T) -> None:
        for consumer in () if failures else tuple(listening):
            try:
                consumer.take(found)
            except BrokenPipeError:
                listening.remove(consumer)
                if not listening:
                    source.stop()
            except Exception as error:
                failures[consumer] = error
                source.stop()

    with _stopping_on_signals(source, outcome), contextlib.ExitStack() as stack:
        for consumer in consumers:
            stack.callback(consumer.discard)
        bar = stack.enter_context(progress_bar("frames", progress))
        with (
            contextlib.closing(iterate_results(source, runner)) as stream,
            Worker(consume, QUEUE_DEPTH) as worker,
        ):
            for found in stream:
                if isinstance(found, FinalResult):
                    final_result = found
                    continue
                worker.put(found)
                outcome.frames += 1
                bar.total = source.expected and max(source.expected, outcome.frames)
                bar.update()
        # One output that fails does not cost the others what they hold.
        for consumer in listening:
            if consumer not in failures and outcome.frames:
                try:
                    consumer.take_final(final_result)
                    consumer.close()
                except Exception as error:
                    failures[consumer] = error
    if failures:
        raise next(iter(failures.values()))
    outcome.seconds = time.perf_counter() - began
    return outcome


@contextlib.contextmanager
def _stopping_on_signals(source: Source, outcome: RunStats) -> Iterator[None]:
    def handle(*_: Any) -> None:
        if (
            outcome.interrupted and time.monotonic() > first[0] + 1
        ):  # asked again, and not just a repeated key
            raise KeyboardInterrupt
        first.append(time.monotonic())
        outcome.interrupted = True
        source.stop()

    first: list[float] = []
    signals = stop_signals() if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
