"""The tables and the page that show how a comparison went."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bgseg import __version__
from bgseg.compare.recorder import Recorder
from bgseg.compare.settings import Candidate
from bgseg.core.tables import printable, text_table
from bgseg.evaluation import metrics
from bgseg.sinks import pages

PICTURE_BYTES = 11_000_000
COLUMNS = {"f_measure": max, "precision": max, "recall": max, "fpr": min, "pwc": min, "frames/s": max}


@dataclass(frozen=True)
class Report:
    entries: Sequence[Candidate]
    recorders: Mapping[str, Recorder]  # by the input's name
    faults: Sequence[str]  # with any, nothing is called the best

    def _table(self, recorders: Sequence[Recorder]) -> dict[str, Any]:
        """Scores are means over the inputs that have ground truth."""
        rows = []
        for index in range(len(self.entries)):
            scored = [metrics.scores(r.counts[index]) for r in recorders if r.counts[index].frames]
            seconds = sum(r.frame_seconds()[index] * r.frames for r in recorders)
            speed = {"frames/s": sum(r.frames for r in recorders) / seconds}
            rows.append((metrics.mean(scored) if scored else {}) | speed)
        columns, rivals = [key for key in COLUMNS if key in rows[0]], [] if self.faults else rows
        best = [COLUMNS[key]((r[key] for r in rivals if r[key] is not None), default=None) for key in columns]
        return {"columns": columns, "rows": [[row[key] for key in columns] for row in rows], "best": best}

    @functools.cached_property
    def _overall(self) -> dict[str, Any]:
        return self._table(list(self.recorders.values()))

    @property
    def winner(self) -> Candidate | None:
        scores = self._overall
        if scores["columns"][0] != "f_measure" or scores["best"][0] is None:
            return None
        return self.entries[[row[0] for row in scores["rows"]].index(scores["best"][0])]

    def _scope(self) -> list[str]:
        """What was measured."""
        scored = [name for name, recorder in self.recorders.items() if recorder.counts[0].frames]
        others = [name for name in self.recorders if name not in scored]
        sentences = [] if scored else ["There is no ground truth, so only the speed is measured."]
        if scored and len(self.recorders) > 1:
            sentences.append(f"The scores are the mean of {', '.join(scored)}.")
            sentences += [f"No ground truth, so only in the speed: {', '.join(others)}."] * bool(others)
        values = [entry.recipe.to_dict() for entry in self.entries]
        for key, usual, words in (("roi", "the whole frame", "Region"), ("exclude", "nothing", "Left out")):
            kinds = dict.fromkeys("; ".join(own[key]) or usual for own in values)
            sentences.append(f"{words}: {' or '.join(kinds)}.")
        reading = self.entries[0].recipe.reading
        return [*sentences, f"Span: from {reading.start or 'the start'} to {reading.end or 'the end'}."]

    def as_text(self, command: str | None) -> str:
        scores, best = self._overall, self.winner
        rows = [
            (e.label, *row, "best" * (e is best)) for e, row in zip(self.entries, scores["rows"], strict=True)
        ]
        ending = "The report is incomplete, so it names no winner." if self.faults else command
        return text_table(
            ("setting", *scores["columns"], ""), rows
        ) + f"\n\n{printable(ending or '')}" * bool(ending)

    def as_html(self, command: str | None) -> str:
        data = {
            "version": __version__,
            "candidates": [
                {"label": e.label, "method": e.recipe.method, "values": e.values} for e in self.entries
            ],
            "swept": list(dict.fromkeys(key for entry in self.entries for key in entry.values)),
            "table": self._overall,
            "scope": self._scope(),
            "faults": self.faults,
            "winner": self.winner and self.winner.label,
            "command": command,
            "inputs": [
                {"name": name, "table": self._table([r]), **r.record()} for name, r in self.recorders.items()
            ],
        }
        return pages.page("bgseg.compare", "bgseg comparison", data)
