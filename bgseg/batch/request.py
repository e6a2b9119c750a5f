"""What a batch is asked for, and how that is kept with its results."""

import hashlib
from dataclasses import dataclass
from typing import Any

from bgseg import __version__
from bgseg.batch import migration
from bgseg.core.params import ConfigSection
from bgseg.pipeline.config import PipelineConfig
from bgseg.pipeline.results import RequestedOutputs
from bgseg.segmentation.config import AUTO


@dataclass(frozen=True)
class BatchRequest:
    recipe: PipelineConfig
    masks: bool
    tracks: bool
    events: bool
    clips: bool
    summary: bool
    paths: bool
    version: str = __version__

    def get_requested_outputs(self, is_scored: bool) -> RequestedOutputs:
        return RequestedOutputs.from_flags(
            masks=self.masks or is_scored, tracks=self.tracks, events=self.events
        )

    def list_outputs(self, name: str, is_directory: bool) -> list[str]:
        """Return the output paths of the input called `name`, relative to the output directory."""
        requested = {
            "" if is_directory else "_mask.mkv": self.masks,
            "_tracks.txt": self.tracks,
            "_paths.png": self.paths,
            "_clips": self.clips,
        }
        return [name + suffix for suffix, is_requested in requested.items() if is_requested]

    def _wishes(self) -> dict[str, Any]:
        """Return the requested outputs and the version, by the keys that batch records store."""
        return {
            "masks": self.masks,
            "tracks": self.tracks,
            "events": self.events,
            "clips": self.clips,
            "summary": self.summary,
            "paths": self.paths,
            "version": self.version,
        }

    def facts(self) -> dict[str, Any]:
        """What shapes the results, as plain values. Rules for what is not asked for are left out."""
        recipe = self.recipe
        used: list[ConfigSection] = [recipe.reading, *[recipe.tracks] * (self.tracks or self.events)]
        used += [recipe.chosen, recipe.following, recipe.survey] * self.tracks + [recipe.events] * self.events
        facts = recipe.settings.to_dict() | {k: v for part in used for k, v in part.to_dict().items()}
        facts["scale"] = 1.0 if facts["scale"] == AUTO and not self.events else facts["scale"]
        files = recipe.files if self.tracks else recipe.settings.files
        facts["region images"] = [hashlib.sha256(file.read_bytes()).hexdigest()[:8] for file in files]
        unused = ("retry", "trust_certificate", *([] if self.clips else ["padding"]))
        return {key: value for key, value in facts.items() if key not in unused} | self._wishes()

    def as_yaml(self) -> str:
        notes = "".join(f"# {key}: {value}\n" for key, value in self._wishes().items() if value)
        return f"{notes}\n{self.recipe.to_yaml()}"


def differences(before: dict[str, Any], now: dict[str, Any]) -> str:
    """How two orders' facts differ, in words. Results do not go stale with a new version."""
    before = migration.upgrade_settings(before)
    keys = ["method"] if before.get("method") != now["method"] else [key for key in now if key != "version"]
    return "; ".join(f"{k} was {before[k]}, now {now[k]}" for k in keys if before.get(k, now[k]) != now[k])
