import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bgseg.analytics.config import AnalyticsConfig
from bgseg.cli.counts import require_a_line, totals_table
from bgseg.cli.messages import conclude, counted, log, say
from bgseg.cli.options import (
    PATH,
    Options,
    json_option,
    method_option,
    open_input,
    parameter_options,
    segmenting_options,
)
from bgseg.cli.unused import Strict, name_unused
from bgseg.core.errors import ParameterError
from bgseg.tracking.config import TrackerConfig, TrackOutputConfig
from bgseg.tracking.single.config import SingleObjectTrackerConfig

if TYPE_CHECKING:
    from bgseg.pipeline.config import PipelineConfig


@click.command("track", cls=Strict)
@click.argument("name", metavar="INPUT")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="MOTChallenge .txt, .csv or .json. Repeatable. With no other table or --paths: <input>_tracks.txt.",
)
@click.option("--overlay", type=PATH, help="The frames with boxes, trails and counts: a video or a folder.")
@click.option("--paths", type=PATH, metavar="IMAGE", help="All the paths, drawn on the background.")
@click.option("--crossings", type=PATH, metavar="FILE", help="A row for each crossing: .csv or .json.")
@click.option("--summary", type=PATH, metavar="FILE", help="A row for each object: .csv or .json.")
@parameter_options(AnalyticsConfig)
@parameter_options(TrackOutputConfig)
@parameter_options(SingleObjectTrackerConfig)
@parameter_options(TrackerConfig)
@json_option
@method_option
@segmenting_options
def command(
    name: str,
    outputs: tuple[Path, ...],
    overlay: Path | None,
    paths: Path | None,
    crossings: Path | None,
    summary: Path | None,
    as_json: bool,
    method: str | None,
    options: Options,
) -> int:
    """Follow every moving object, the animals in an arena, or one chosen object.

    \b
    Example:
      bgseg track input.avi -o tracks.txt --overlay tracks.mp4
      bgseg track door.mp4 --line "door=50%,0 50%,100%" --crossings crossings.csv
      bgseg track arena.mp4 --objects 1 --zone centre=25%,25%,50%,50% --summary mouse.csv
    """
    from bgseg.pipeline import loop
    from bgseg.pipeline.results import RequestedOutputs
    from bgseg.sinks import tracks
    from bgseg.sinks.track_pictures import Paths, TrackOverlay

    recipe = options.recipe(method)
    _check(recipe, method, options)
    if crossings:
        require_a_line(recipe)
    if not summary:
        name_unused(["units", *([] if overlay or paths else ["zone"])], "without --summary")
    source, runner = open_input(name, recipe), options.create_runner(recipe, RequestedOutputs.TRACKS)
    reserved, tally = options.reservations(recipe, *source.files), tracks.CountAggregator()
    if not (outputs or crossings or summary or paths):
        outputs = (Path(f"{source.title}_tracks.txt"),)
    chain = [tracks.track_rows(reserved.file(path, tracks.TRACK_SUFFIXES)) for path in outputs]
    for path, rows in ((crossings, tracks.crossing_rows), (summary, tracks.summary_rows)):
        chain += [rows(recipe, reserved.file(path, tracks.TABLE_SUFFIXES))] if path else []
    drawn: list[tracks.TrackSink] = []
    if overlay:
        drawn.append(TrackOverlay(runner, source, reserved.pictures(overlay, "overlay", source)))
    if paths:
        drawn.append(Paths(runner, reserved.file(paths, (".png", ".jpg"))))
    outcome = loop.run(source, runner, [*chain, *drawn, tally], not options.quiet)
    totals = tally.totals(runner.analytics.surveyor.lines) if outcome.frames else {}
    if as_json:
        result = {"frames": outcome.frames, "tracks": tally.tracks, "crossings": totals}
        say(json.dumps(result | {"damage": source.damage}))
    elif totals:
        say(totals_table(totals))
    return conclude(source, outcome, reserved.paths, counted(tally.tracks, "track"))


def _check(recipe: PipelineConfig, method: str | None, options: Options) -> None:
    """A chosen object and an arena use no background model."""
    taken = {*recipe.reading.to_dict(), *recipe.survey.to_dict(), *recipe.following.to_dict()}
    if recipe.chosen.box:
        name_unused(["lag"], "with --box")
        name_unused(["seed"] * (recipe.chosen.tracker != "odfs"), "without --tracker odfs")
        if method or options.values.keys() - {*taken, *recipe.chosen.to_dict()}:
            raise ParameterError(
                "--box uses no masks, so it takes no method, parameters, regions or size limits"
            )
        return
    name_unused(recipe.chosen.to_dict(), "without --box")
    if recipe.following.objects:
        name_unused(["method", "cleanup", "lag", *recipe.tracks.to_dict()], "with --objects")
        for key in filter(recipe.params.to_dict().__contains__, options.values):
            log.warning("%s has no effect with --objects", key)
