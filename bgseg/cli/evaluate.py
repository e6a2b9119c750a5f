from pathlib import Path

import click

from bgseg.cli import scores
from bgseg.cli.options import PATH, create_reservations, json_option, overwrite_option
from bgseg.cli.unused import Strict
from bgseg.core import errors


@click.command("evaluate", cls=Strict)
@click.argument("masks", type=PATH)
@click.argument("truth", type=PATH)
@click.option("--csv", "csv_path", type=PATH, metavar="FILE", help="Also write the scores as CSV.")
@click.option("--per-frame", type=PATH, metavar="FILE", help="Also write each frame's counts as CSV.")
@click.option(
    "--first-frame", type=click.IntRange(0), metavar="N", help="The number of a mask video's first frame."
)
@scores.min_f_option
@json_option
@overwrite_option
def command(
    masks: Path,
    truth: Path,
    csv_path: Path | None,
    per_frame: Path | None,
    first_frame: int | None,
    min_f: float | None,
    as_json: bool,
    overwrite: bool,
) -> int:
    """Score masks against ground truth: one sequence, or a results tree against a data set.

    \b
    Example:
      bgseg evaluate highway_mask.mkv dataset/baseline/highway --min-f 0.9
    """
    from bgseg.core.files import write_with_folders
    from bgseg.evaluation import text
    from bgseg.evaluation.stored import Evaluation
    from bgseg.media.listing import title_of

    evaluation = Evaluation(masks, truth, first_frame)
    reserved = create_reservations(evaluation.files, overwrite)
    csv_path, per_frame = (path and reserved.file(path) for path in (csv_path, per_frame))
    result = evaluation.scores(per_frame is not None)
    if per_frame:
        write_with_folders(per_frame, text.take_per_frame_csv(result, title_of(truth)))
    if csv_path:
        write_with_folders(csv_path, text.as_csv(result, title_of(truth)))
    scores.show(result, as_json)
    parts = [result, *result.get("sequences", {}).values()]
    incomplete = any(part.get("failed") or part.get("damage") for part in parts)
    return scores.judged(errors.INCOMPLETE if incomplete else 0, result, min_f)
