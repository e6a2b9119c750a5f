import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bgseg.cli.messages import log, say
from bgseg.cli.options import PATH, Options, command_line, open_input, segmenting_options
from bgseg.cli.unused import Strict
from bgseg.core import errors

if TYPE_CHECKING:
    from bgseg.compare.report import Report
    from bgseg.compare.settings import Candidate
    from bgseg.evaluation.truth import Truth
    from bgseg.media.source import Source
    from bgseg.pipeline.config import PipelineConfig


def _inputs_in(name: str) -> list[str]:
    from bgseg.evaluation.discovery import discover

    if not os.path.isdir(name):
        return [name]
    inputs, left_out = discover(Path(name))
    for path, reason in left_out if inputs else ():
        log.warning("%s: skipped: %s", path, reason)
    return [name] if inputs in ([], [Path(name)]) else list(map(str, inputs))


@click.command("compare", cls=Strict)
@click.argument("names", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-m", "--method", "methods", multiple=True, metavar="NAME", help="Repeatable. Default: adaptive and mog2."
)
@click.option("--vary", multiple=True, metavar="KEY=V1,V2,...", help="Try each of these values. Repeatable.")
@click.option("--truth", type=PATH, help="Ground truth for one input. A sequence's own is found by itself.")
@click.option(
    "-o", "--output", type=PATH, default="report.html", metavar="FILE.html", help="Default: report.html."
)
@segmenting_options
def command(
    names: tuple[str, ...],
    methods: tuple[str, ...],
    vary: tuple[str, ...],
    truth: Path | None,
    output: Path,
    options: Options,
) -> int:
    """Run several methods or parameter values side by side, and write an HTML report.

    \b
    Example:
      bgseg compare input.avi -m adaptive -m mog2 -o report.html
    """
    from bgseg.compare.settings import candidates
    from bgseg.core.files import write_with_folders
    from bgseg.evaluation import layouts
    from bgseg.evaluation.truth import Truth

    entries = candidates(methods, options.config, options.values, vary)
    inputs = list(dict.fromkeys(part for name in names for part in _inputs_in(name)))
    if truth and len(inputs) > 1:
        raise errors.ParameterError("--truth is for one input; give several as sequence folders")
    sources = {name: open_input(name, entries[0].recipe) for name in inputs}
    labels = {
        name: truth or (layouts.truth_beside(s.path) if s.path else None) for name, s in sources.items()
    }
    truths = {name: Truth(path, sources[name].images) for name, path in labels.items() if path}
    read = [file for source in sources.values() for file in source.files]
    read += [file for labelled in truths.values() for file in labelled.files]
    output = options.reservations(entries[0].recipe, *read).file(output, (".html", ".htm"))
    result, status = _measure(entries, sources, truths, options)
    if not result.recorders:
        return status or errors.FAILED
    scored = {name: path for name, path in labels.items() if path}
    line = _reproducing(result.winner.recipe, scored) if result.winner else None
    write_with_folders(output, result.as_html(line).encode())
    say(result.as_text(line))
    frames = sum(recorder.frames for recorder in result.recorders.values())
    log.info("%d settings on %d frames -> %s", len(entries), frames, output)
    return status or errors.INCOMPLETE * bool(result.faults)


def _measure(
    entries: Sequence[Candidate], sources: dict[str, Source], truths: dict[str, Truth], options: Options
) -> tuple[Report, int]:
    """Run every setting on every input. The status is 0 unless a signal has stopped that."""
    from bgseg.compare.recorder import Recorder, SideBySide
    from bgseg.compare.report import PICTURE_BYTES, Report
    from bgseg.evaluation.truth import Cursor
    from bgseg.pipeline import loop
    from bgseg.pipeline.results import RequestedOutputs

    recorders: dict[str, Recorder] = {}
    faults, status = [], 0
    for name, source in sources.items():
        label = source.name if source.path is None else name
        if status == errors.INTERRUPTED:
            faults.append(f"{label}: was not reached")
            continue
        cursor = Cursor(truths[name], source.span) if name in truths else None
        recorder = Recorder(len(entries), cursor, PICTURE_BYTES // len(sources))
        try:
            runners = SideBySide(
                [options.create_runner(entry.recipe, RequestedOutputs.MASKS) for entry in entries]
            )
            if loop.run(source, runners, [recorder], not options.quiet).interrupted:
                faults.append(f"{label}: stopped by a signal such as Ctrl-C, after {recorder.frames} frames")
                status = errors.INTERRUPTED
            elif cursor:
                cursor.check_finished()
        except (errors.BgsegError, OSError, MemoryError) as error:
            if len(sources) == 1 and not recorder.frames:
                raise
            log.error("%s", errors.describe(error))
            faults.append(f"{label}: failed after {recorder.frames} frames: {errors.describe(error)}")
        damage = source.damage + (truths[name].series.damage if cursor else [])
        faults += [f"{label}: {what}" for what in damage]
        if recorder.frames:  # addresses that differ only in their secrets look alike
            recorders[f"{label} ({len(recorders) + 1})" if label in recorders else label] = recorder
    return Report(entries, recorders, faults), status


def _reproducing(recipe: PipelineConfig, truths: dict[str, Path]) -> str:
    """A command that prints the score, and can be run again, or after another setting's."""
    from bgseg.evaluation.layouts import truth_of

    if len(truths) == 1:
        ((name, truth),) = truths.items()
        shown = (
            truth if os.path.isabs(name) or not truth.is_relative_to(Path.cwd()) else os.path.relpath(truth)
        )
        return command_line(["run", name, f"--truth={shown}"], recipe)
    sequences = [name if truth_of(Path(name)) else os.path.dirname(name) or "." for name in truths]
    digest = hashlib.sha256(repr((sequences, recipe.to_dict())).encode()).hexdigest()[:6]
    return command_line(["batch", *sequences, "-o", f"scores-{digest}", "--no-masks"], recipe)
