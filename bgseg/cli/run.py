from pathlib import Path
from typing import Any

import click

from bgseg.cli import scores
from bgseg.cli.messages import conclude
from bgseg.cli.options import (
    PATH,
    Options,
    json_option,
    method_option,
    open_input,
    segmenting_options,
)
from bgseg.cli.unused import Strict, name_unused
from bgseg.core.errors import INCOMPLETE, ParameterError


@click.command("run", cls=Strict)
@click.argument("name", metavar="INPUT")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=PATH,
    multiple=True,
    help="Masks: a folder, or a .mkv, .avi or .mp4 file. Repeatable. Default: <input>_mask.mkv.",
)
@click.option("--overlay", type=PATH, help="The frames with the objects tinted: a video or a folder.")
@click.option("--foreground", type=PATH, help="The objects cut out: a video or a folder.")
@click.option("--confidence", type=PATH, help="The soft masks, from 0 to 255: a video or a folder.")
@click.option("--background", type=PATH, metavar="FILE.png", help="The learnt background at the end.")
@click.option("--stats", type=PATH, metavar="FILE.csv", help="Each frame's time and foreground share.")
@click.option(
    "--truth", type=PATH, help="Score against this ground truth. Masks are then written only with -o."
)
@click.option(
    "--save-model", type=PATH, metavar="FILE", help="Write the model at the end, for the next recording."
)
@click.option("--load-model", type=PATH, metavar="FILE", help="Go on from a saved model, with its settings.")
@scores.min_f_option
@json_option
@method_option
@segmenting_options
def command(
    name: str,
    outputs: tuple[Path, ...],
    overlay: Path | None,
    foreground: Path | None,
    confidence: Path | None,
    background: Path | None,
    stats: Path | None,
    truth: Path | None,
    save_model: Path | None,
    load_model: Path | None,
    min_f: float | None,
    as_json: bool,
    method: str | None,
    options: Options,
) -> int:
    """Write a mask for each frame of a video or a folder of images.

    \b
    Example:
      bgseg run input.avi -o masks --overlay seen.mp4
    """
    from bgseg.evaluation.truth import Score, Truth
    from bgseg.media import pictures
    from bgseg.pipeline import loop
    from bgseg.pipeline.config import resolve_saved
    from bgseg.pipeline.results import RequestedOutputs
    from bgseg.sinks import drawing
    from bgseg.sinks.masks import FinalFileSink, ImageSink, StatsSink

    if min_f is not None and not truth:
        raise ParameterError("--min-f needs ground truth; give it with --truth")
    if Path("-") in outputs and (as_json or truth):
        raise ParameterError("-o - needs standard output to itself; leave out --json and --truth")
    recipe = (
        resolve_saved(load_model, method, options.config, options.values)
        if load_model
        else options.recipe(method)
    )
    source = open_input(name, recipe)
    labelled = Truth(truth, source.images) if truth else None
    runner = options.create_runner(
        recipe, RequestedOutputs.from_flags(masks=True, confidence=confidence, images=overlay or foreground)
    )
    segmenter = runner.segmenters.main
    reserved = options.reservations(recipe, load_model, *source.files, *(labelled.files if labelled else ()))
    if not outputs and not truth:
        outputs = (Path(f"{source.title}_mask.mkv"),)
    chain: list[loop.Sink[Any]] = [ImageSink(reserved.pictures(p, "bin", source)) for p in outputs]
    if overlay:
        chain.append(ImageSink(reserved.pictures(overlay, "overlay", source), drawing.overlay))
    if foreground:
        chain.append(ImageSink(reserved.pictures(foreground, "foreground", source), drawing.cut_out))
    if confidence:
        chain.append(
            ImageSink(reserved.pictures(confidence, "confidence", source), lambda found: found.confidence)
        )
    if background:
        background = reserved.file(background, pictures.WRITABLE)
        chain.append(FinalFileSink(background, lambda p: pictures.write_picture(p, segmenter.background())))
    if stats:
        chain.append(StatsSink(reserved.file(stats)))
    if save_model:
        segmenter.check_can_save()
        chain.append(FinalFileSink(reserved.file(save_model, successor_of=load_model), segmenter.save))
    if load_model:
        name_unused(["empty_scene"], "on a loaded model")
        segmenter.restore(load_model)
    score = Score(labelled, source.span) if labelled else None

    outcome = loop.run(source, runner, [*chain, *filter(None, [score])], not options.quiet)
    status = conclude(source, outcome, reserved.paths)
    result = score.result() if score and not outcome.interrupted else None
    if labelled and labelled.series.damage:
        status = status or INCOMPLETE
    if as_json:
        facts = {"frames": outcome.frames, "seconds": outcome.seconds, "damage": source.damage}
        scores.show(facts | {"outputs": list(map(str, reserved.paths))} | (result or {}), as_json)
    elif result:
        scores.show(result, as_json)
    return scores.judged(status, result, min_f)
