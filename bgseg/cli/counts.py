"""Counts at lines, for the commands that track."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bgseg.core.errors import ParameterError
from bgseg.core.tables import text_table

if TYPE_CHECKING:
    from bgseg.pipeline.config import PipelineConfig


def require_a_line(recipe: PipelineConfig) -> None:
    if not recipe.survey.line:
        raise ParameterError('--crossings needs a line; add --line "NAME=x,y x,y"')


def totals_table(totals: Mapping[str, Mapping[str, int]]) -> str:
    rows = ((line, *count) for line, counts in totals.items() for count in counts.items())
    return text_table(("line", "direction", "crossings"), rows)
