"""What a batch remembers of each input, so that the next run does only what is missing."""

import contextlib
import dataclasses
import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from bgseg.batch import migration
from bgseg.batch.inputs import Input
from bgseg.media.writers import ImageDirectoryWriter
from bgseg.sinks.clips import clip_files

RECORD_FORMAT = 1
STATE_FOLDER = ".bgseg"
COUNTS = ("events", "tracks", "crossings")
# The `Record` attribute for each key of the JSON file. The keys must never change.
RECORD_KEYS = {
    "name": "name",
    "input": "input",
    "path": "path",
    "fingerprint": "fingerprint",
    "sample": "sample",
    "size": "size",
    "digests": "digests",
    "labels_digest": "labels_digest",
    "recipe": "recipe",
    "run": "run",
    "status": "status",
    "message": "message",
    "frames": "frames",
    "seconds": "seconds",
    "outputs": "outputs",
    "scores": "scores",
    "events": "events",
    "tracks": "tracks",
    "totals": "totals",
    "crossings": "crossings",
    "objects": "objects",
    "settled": "settled",
    "is_linked": "is_linked",
}


@dataclass
class Record:
    name: str  # the stem of its outputs, from the results folder
    input: str  # as the user named it
    path: str  # absolute
    # These five identify the input; see `Input`. Unversioned records have at most the first two.
    fingerprint: str = ""
    sample: str = ""
    size: int = 0  # bytes
    digests: list[str] = field(default_factory=list)
    labels_digest: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)  # what its results were made with
    run: str = ""  # the lease under which they were made
    status: str = "failed"  # or ok, or damaged
    message: str = "not finished"
    frames: int = 0
    seconds: float = 0.0
    outputs: list[str] = field(default_factory=list)
    scores: dict[str, Any] | None = None
    events: list[dict[str, Any]] = field(default_factory=list)
    tracks: int | None = None  # how many, if they were asked for
    totals: dict[str, dict[str, int]] = field(default_factory=dict)  # of the crossings, by line and direction
    crossings: list[dict[str, Any]] = field(default_factory=list)
    objects: list[dict[str, Any]] = field(default_factory=list)  # their summaries
    settled: bool = False  # it is committed, with all its outputs
    is_linked: bool = False  # an event, an object or a clip continues into the camera's next recording

    def set_identity(self, item: Input) -> None:
        """Store the digests by which later runs recognize `item`. This reads all its files."""
        self.fingerprint = item.fingerprint  # first, so that a write during the hashing changes it
        self.size = item.content.size
        self.sample = item.sample
        self.labels_digest = item.compute_labels_digest()
        self.digests = item.content.compute_digests()

    def as_bytes(self) -> bytes:
        fields = {key: getattr(self, attribute) for key, attribute in RECORD_KEYS.items()}
        return json.dumps({"format": RECORD_FORMAT, **fields}).encode()

    def file(self, results: Path) -> Path:
        return get_record_path(results, self.name)

    def checkpoint(self, results: Path) -> Path:
        """Where a continuous batch keeps the model as it was after this recording."""
        return self.file(results).with_suffix(".model")

    def stored(self, results: Path) -> Record | None:
        """What was last saved under this name."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            return _read_record(self.file(results))
        return None

    @property
    def has_results(self) -> bool:
        return self.settled and self.status != "failed"

    def counts(self) -> dict[str, int]:
        """Of those `COUNTS` that were asked for."""
        asked = self.recipe.get("events"), self.tracks is not None, self.totals
        counts = zip(COUNTS, (len(self.events), self.tracks or 0, len(self.crossings)), asked, strict=True)
        return {name: count for name, count, is_asked in counts if is_asked and self.has_results}

    def files_of(self, output: str, root: Path) -> list[Path]:
        """The files that one of its outputs has under `root`. In a folder, others' files are left alone."""
        path = root / output
        if output == self.name:
            return ImageDirectoryWriter(path, "bin").own_files()
        if output == f"{self.name}_clips":
            return clip_files(path, "event")
        return [path] if path.is_file() else []

    def is_complete(self, results: Path) -> bool:
        def is_whole(output: str) -> bool:
            if output == f"{self.name}_clips":
                return all(event["clip"] and (results / event["clip"]).is_file() for event in self.events)
            return len(self.files_of(output, results)) == (self.frames if output == self.name else 1)

        return self.has_results and all(map(is_whole, self.outputs))


def get_record_path(output_directory: Path, name: str) -> Path:
    return output_directory / STATE_FOLDER / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.json"


def _read_record(path: Path) -> Record:
    """Raises ValueError if `path` holds no valid record."""
    fields = json.loads(path.read_bytes())
    if not isinstance(fields, dict):
        raise ValueError("not a JSON object")
    record_format = fields.pop("format", None)
    if record_format is None:
        fields = migration.upgrade_record(fields, has_checkpoint=path.with_suffix(".model").exists())
    elif record_format != RECORD_FORMAT:
        raise ValueError(f"format {record_format} is from a newer bgseg")
    try:
        record = Record(**{RECORD_KEYS[key]: value for key, value in fields.items()})
    except KeyError, TypeError:
        raise ValueError("its keys are not those of a record") from None
    for declared in dataclasses.fields(Record):
        value = getattr(record, declared.name)
        expected_type = get_origin(declared.type) or declared.type
        if expected_type in (str, int, bool, list, dict) and not isinstance(value, expected_type):
            raise ValueError(f"{declared.name} has the invalid value {value!r:.40}")
    return record


class StoredRecords(NamedTuple):
    records: dict[str, Record]  # by name
    errors: dict[Path, str]  # why each of the other record files cannot be parsed


def load_records(output_directory: Path) -> StoredRecords:
    records = []
    errors = {}
    for path in (output_directory / STATE_FOLDER).glob("*.json"):
        try:
            records.append(_read_record(path))
        except ValueError as error:
            errors[path] = str(error)
    return StoredRecords({record.name: record for record in sorted(records, key=lambda r: r.name)}, errors)
