"""All migrations of batch results: the unversioned records and settings of bgseg 0.1 and 0.2."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from bgseg.batch.inputs import Input
from bgseg.core.frame_range import InputConfig
from bgseg.tracking.config import Area

# What results were made with, if their settings lack these keys. Other missing keys match any value.
IMPLIED_SETTINGS: dict[str, Any] = {
    "objects": None,
    "summary": False,
    "paths": False,
    "levels": "auto",
    "line": [],
    "zone": [],
    "units": None,
}


def upgrade_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the stored `settings` of a record or a directory under the current keys."""
    return IMPLIED_SETTINGS | (_upgrade_settings_of_0_1(settings) if "clip_padding" in settings else settings)


def _upgrade_settings_of_0_1(old: dict[str, Any]) -> dict[str, Any]:
    """bgseg 0.1 nested the tracking and event settings, and stored `start` and `end` as they were typed."""
    settings = old | InputConfig.from_dict(old).to_dict()
    settings["objects"] = None  # in 0.1 this key held the tracking settings
    for key, value in ((old["objects"] or {}) | (old["events"] or {})).items():
        is_area = isinstance(value, dict)
        settings[key] = str(Area(value["amount"], value["is_percentage"])) if is_area else value
    settings["events"] = bool(old["events"])
    settings["clips"] = old["clip_padding"] is not None
    if settings["clips"]:
        settings["padding"] = old["clip_padding"]
    if settings["events"] and settings["scale"] == 1:  # it may stand for `auto`, or for 1 itself
        del settings["scale"]
    return settings


def upgrade_record(fields: dict[str, Any], has_checkpoint: bool) -> dict[str, Any]:
    """Return the fields of an unversioned record in the current format."""
    upgraded = {key: value for key, value in fields.items() if key != "holder"}
    # Those releases saved a checkpoint only at a boundary that nothing spanned.
    upgraded["is_linked"] = not has_checkpoint
    return upgraded


def matches_fingerprint(item: Input, fingerprint: str, previous_fingerprints: Iterable[str]) -> bool:
    """Return whether the names, sizes and modification times of `item` give an unversioned `fingerprint`.

    In a continuous batch it was chained to the previous recording's, one of `previous_fingerprints`.
    """
    entries = [(stat.st_size, stat.st_mtime_ns, file.name) for file in item.files for stat in [file.stat()]]
    digest = hashlib.sha256(json.dumps(entries).encode()).hexdigest()
    chained = (previous + digest for previous in ("", *previous_fingerprints))
    return any(hashlib.sha256(text.encode()).hexdigest() == fingerprint for text in chained)
