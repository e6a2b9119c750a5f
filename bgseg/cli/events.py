import json
from pathlib import Path
from typing import Any

import click

from bgseg.analytics.event_config import EventConfig
from bgseg.cli.messages import conclude, counted, say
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
from bgseg.tracking.config import TrackerConfig


@click.command("events", cls=Strict)
@click.argument("name", metavar="INPUT")
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="Write a .csv or .json file in place of the table."
)
@click.option(
    "--clips", "folder", type=PATH, metavar="DIR", help="Write a clip and a thumbnail for each event."
)
@click.option("--overlay", type=PATH, help="The frames with what set an event off: a video or a folder.")
@parameter_options(TrackerConfig)
@parameter_options(EventConfig)
@json_option
@method_option
@segmenting_options
def command(
    name: str,
    output: Path | None,
    folder: Path | None,
    overlay: Path | None,
    as_json: bool,
    method: str | None,
    options: Options,
) -> int:
    """List when something moved.

    \b
    Example:
      bgseg events input.avi -o events.csv --clips clips
    """
    from bgseg.pipeline import loop
    from bgseg.pipeline.results import RequestedOutputs
    from bgseg.sinks import drawing
    from bgseg.sinks.event_log import EventLog
    from bgseg.sinks.event_table import EventTable
    from bgseg.sinks.masks import ImageSink

    if not folder:
        name_unused(["padding"], "without --clips")
    recipe = options.recipe(method)
    source = open_input(name, recipe)
    wanted = RequestedOutputs.from_flags(events=True, event_masks=overlay, images=overlay)
    runner = options.create_runner(recipe, wanted)
    reserved = options.reservations(recipe, *source.files)

    def show(line: str) -> None:
        if not say(line) and not (folder or overlay):
            source.stop()

    table = EventTable(
        output and reserved.file(output, (".csv", ".json")), None if output or as_json else show
    )
    if folder:
        table.write_clips(source, folder, recipe.events.padding, reserved)
    log = EventLog(table.add, table.clips, table.name_clip)
    chain: list[loop.Sink[Any]] = [log, table]
    if overlay:
        chain.append(ImageSink(reserved.pictures(overlay, "overlay", source), drawing.motion))
    log.begin(source)
    outcome = loop.run(source, runner, chain, not options.quiet)
    if as_json:
        say(json.dumps({"frames": outcome.frames, "events": table.events, "damage": source.damage}))
    return conclude(source, outcome, reserved.paths, counted(len(table.events), "event"))
