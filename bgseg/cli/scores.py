"""Printing scores, and `--min-f`."""

import json
from typing import Any

import click

from bgseg.cli.messages import log, say
from bgseg.core import errors

min_f_option = click.option(
    "--min-f", type=click.FloatRange(0, 1), metavar="X", help="Exit with status 4 if the mean F is below X."
)


def show(result: dict[str, Any], as_json: bool) -> None:
    from bgseg.evaluation.text import as_text

    say(json.dumps(result) if as_json else as_text(result))


def judged(status: int, result: dict[str, Any] | None, min_f: float | None) -> int:
    """The exit status once the score has been held against `--min-f`."""
    from bgseg.evaluation.text import overall_f

    f = overall_f(result) if result else None
    if min_f is None or status == errors.INTERRUPTED or (f is not None and f >= min_f):
        return status
    log.error("F is %s, below --min-f %g", "undefined" if f is None else f"{f:.4f}", min_f)
    return errors.SCORE_TOO_LOW
