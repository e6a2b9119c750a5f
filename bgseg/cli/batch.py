import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bgseg.analytics.config import AnalyticsConfig
from bgseg.analytics.event_config import EventConfig
from bgseg.cli import scores
from bgseg.cli.counts import require_a_line, totals_table
from bgseg.cli.messages import counted, log, say
from bgseg.cli.options import PATH, Options, json_option, parameter_options, segmenting_options
from bgseg.cli.unused import Strict, name_unused
from bgseg.core import errors, paths
from bgseg.core.frame_range import InputConfig
from bgseg.tracking.config import TrackerConfig, TrackOutputConfig

if TYPE_CHECKING:
    from bgseg.batch.inputs import Input, SkippedInput
    from bgseg.batch.records import Record
    from bgseg.batch.result_store import ResultStore
    from bgseg.pipeline.config import PipelineConfig


@click.command("batch", cls=Strict)
@click.argument("roots", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, type=PATH, metavar="DIR", help="The folder for the results.")
@click.option(
    "-j", "--jobs", "count", type=click.IntRange(1, 256), metavar="N", help="Processes. Default: one a core."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--events", is_flag=True, help="Also list motion events in events.csv, each with a clip.")
@click.option("--tracks", is_flag=True, help="Also write each input's tracks.")
@parameter_options(InputConfig, "continuous")
@click.option("--masks/--no-masks", default=True, help="Write masks. Default: yes.")
@click.option("--clips/--no-clips", default=True, help="Write clips of the events. Default: yes.")
@click.option(
    "--crossings", is_flag=True, help="List the crossings in crossings.csv, as --line does by itself."
)
@click.option("--summary", is_flag=True, help="List each object's distance, speed and zones in objects.csv.")
@click.option("--paths", is_flag=True, help="Also draw each input's paths on its background.")
@parameter_options(AnalyticsConfig)
@parameter_options(TrackOutputConfig)
@parameter_options(TrackerConfig)
@parameter_options(EventConfig)
@scores.min_f_option
@json_option
@click.option(
    "-m", "--method", "methods", multiple=True, metavar="NAME", help="Repeatable: each gets a folder in DIR."
)
@segmenting_options
def command(
    roots: tuple[str, ...],
    output: Path,
    count: int | None,
    scheduler: str | None,
    min_f: float | None,
    as_json: bool,
    methods: tuple[str, ...],
    options: Options,
    **wishes: bool,
) -> int:
    """Segment every video, image folder and data-set sequence under the inputs. Run it again to resume.

    \b
    Example:
      bgseg batch dataset -o results
      bgseg batch camera -o night --events --continuous --no-masks
    """
    from bgseg.batch.comparison import MethodTable
    from bgseg.batch.inputs import find_inputs
    from bgseg.batch.request import BatchRequest
    from bgseg.batch.result_store import ResultStore
    from bgseg.pipeline.config import resolve_each

    chosen = resolve_each(methods or [options.recipe(None).method], options.config, options.values)
    wishes = _implied(wishes, next(iter(chosen.values())))
    _name_unused(scheduler, wishes)
    output, is_several = paths.direct(output), len(chosen) > 1
    inputs, others = find_inputs(roots, output)
    read = [*filter(None, [options.config]), *next(iter(chosen.values())).files]
    read += [file for item in inputs for file in (item.path, *item.files)]
    folders = {name: output / name if is_several else output for name in chosen}
    asked: dict[str, Any] = {key: wishes[key] for key in ("masks", "tracks", "events", "summary", "paths")}
    ledgers = {
        name: ResultStore(
            folders[name],
            BatchRequest(recipe, **asked, clips=wishes["events"] and wishes["clips"]),
            options.overwrite,
            read,
        )
        for name, recipe in chosen.items()
    }
    table = MethodTable(output, options.overwrite, read) if is_several else None
    results = {}
    with ExitStack() as stack:
        for ledger in ledgers.values():
            stack.enter_context(ledger.opened())
        for row in others:
            log.warning("%s: %s: %s", *row)
        for name, ledger in ledgers.items():
            try:
                _work(ledger, inputs, count, scheduler, options, f"{name}: " * is_several)
            finally:
                results[name] = ledger.close_books(others)
            _report_results(results[name], others, folders[name])

    reports = {name: _report(records, others, wishes["events"]) for name, records in results.items()}
    comparison = [table.write(results)] if table else []
    if as_json:
        say(json.dumps({"methods": reports} if is_several else reports[name]))
    else:
        parts = [
            f"{name}\n" * is_several + part
            for name, report in reports.items()
            for part in _as_text(report, folders[name], with_scores=not is_several)
        ]
        if parts := parts + comparison:
            say("\n\n".join(parts))
    statuses = {status for report in reports.values() for status in report["inputs"].values()}
    status = errors.INCOMPLETE if statuses - {"ok", "skipped"} else 0
    for report in reports.values():
        status = scores.judged(status, report if "overall" in report else None, min_f)
    return status


def _implied(wishes: dict[str, bool], recipe: PipelineConfig) -> dict[str, bool]:
    """Zones and units are for the summary. It needs tracks, as do paths, lines and an arena."""
    if wishes["crossings"]:
        require_a_line(recipe)
    summary = wishes["summary"] or bool(recipe.survey.zone or recipe.survey.units)
    tracks = any((wishes["tracks"], wishes["paths"], summary, recipe.survey.line, recipe.following.objects))
    return wishes | {"summary": summary, "tracks": tracks}


def _name_unused(scheduler: str | None, wishes: dict[str, bool]) -> None:
    name_unused(["retry", "trust_certificate", *(["count"] if scheduler else [])], "in this batch")
    if not wishes["tracks"]:
        name_unused(["lag"], "without --tracks")
    if not wishes["events"]:
        name_unused(["min_length", "gap", "linger", "padding"], "without --events")
        name_unused(
            [] if wishes["tracks"] else ["min_area", "max_area", "patience"], "without --events or --tracks"
        )
    elif not wishes["clips"]:
        name_unused(["padding"], "with --no-clips")


def _work(
    ledger: ResultStore,
    inputs: Sequence[Input],
    count: int | None,
    scheduler: str | None,
    options: Options,
    heading: str,
) -> None:
    """`heading` starts each message."""
    from bgseg.batch.cluster import run_on_cluster
    from bgseg.batch.local import run_locally
    from bgseg.core.progress import progress_bar

    jobs = ledger.plan(inputs)
    left = {record.name for job in jobs for record in job.work.pending_records}
    log.info("%s%d inputs, of which %d are already done", heading, len(inputs), len(inputs) - len(left))

    def passed(name: str) -> None:
        bar.update(name in left)
        left.discard(name)

    remote = scheduler and jobs and run_on_cluster(jobs, scheduler, options.threads)
    with (
        progress_bar("inputs", not options.quiet, len(left)) as bar,
        closing(remote or run_locally(jobs, count, options.threads, passed)) as finished,
    ):
        for record in finished:
            passed(record.name)
            ledger.note(record)
            if message := record.message.removeprefix(f"{record.path}: "):
                log.warning("%s%s: %s: %s", heading, record.input, record.status, message)


def _report_results(
    records: Sequence[Record], others: Sequence[SkippedInput], output_directory: Path
) -> None:
    from bgseg.batch import tables

    statuses = Counter([record.status for record in records] + [row.status for row in others])
    told = [f"{n} {status}" for status, n in statuses.items()]
    told += [counted(n, noun.removesuffix("s")) for noun, n in tables.counts(records).items()]
    log.info("%s -> %s", ", ".join(told), output_directory / tables.SUMMARY)


def _report(records: Sequence[Record], others: Sequence[SkippedInput], has_events: bool) -> dict[str, Any]:
    """One method's result, as `--json` prints it."""
    from bgseg.batch import tables
    from bgseg.evaluation.metrics import summarise

    listed = {row.input: row.status for row in others} | {record.input: record.status for record in records}
    report: dict[str, Any] = {"inputs": listed}
    if scored := {record.name: record.scores for record in records if record.scores}:
        report |= summarise(scored)
    if totals := tables.totals(records):
        report["crossings"] = totals
    if has_events:
        report["events"] = tables.rows_of(tables.EVENTS, records)
    return report


def _as_text(report: dict[str, Any], folder: Path, with_scores: bool) -> Iterator[str]:
    from bgseg.batch.tables import events_text
    from bgseg.evaluation.text import as_text, is_data_set

    if report.get("events"):
        yield events_text(report["events"], folder)
    if "crossings" in report:
        yield totals_table(report["crossings"])
    if with_scores and is_data_set(report):
        yield as_text(report)
