"""A folder of batch results: its lock, the settings that it was made with, and how each input stands."""

import contextlib
import dataclasses
import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bgseg.batch import tables
from bgseg.batch.inputs import Input, SkippedInput
from bgseg.batch.job import Job
from bgseg.batch.matching import Match, match_inputs
from bgseg.batch.plan import get_sort_key, plan_work
from bgseg.batch.records import STATE_FOLDER, Record, load_records
from bgseg.batch.request import BatchRequest, differences
from bgseg.batch.staging import Lease
from bgseg.core import paths
from bgseg.core.errors import BgsegError
from bgseg.core.files import try_to_lock, write_whole
from bgseg.sinks.path_validation import OutputPathValidator

log = logging.getLogger(__name__)
PARAMETERS = "parameters.yaml"


class ResultStore:
    def __init__(
        self, output_directory: Path, request: BatchRequest, overwrite: bool, protected_paths: Sequence[Path]
    ) -> None:
        """`read` holds the files that the batch reads, of which some may lie among the results."""
        self.folder, self._order, self._overwrite = paths.absolute(output_directory), request, overwrite
        self._read = _within(self.folder, protected_paths)
        self._recipe_file = self.folder / STATE_FOLDER / "recipe"
        self._facts = request.facts()
        self._stored: dict[str, Record] = {}
        self._attempts: dict[str, Record] = {}  # of this run's inputs that were not done before it
        self._named: dict[str, Input] = {}
        self._parameters = request.as_yaml().encode()
        self._check_tables()

    def _check_tables(self) -> None:
        reserved = OutputPathValidator(self._read, self._overwrite or self._recipe_file.exists())
        asked = tables.asked_of(self._order) | {tables.EVENTS: True}  # a later run may ask for events
        names = [tables.SUMMARY, *(tables.file_name(table) for table in asked if asked[table])]
        for name in names if self._has_parameters() else [*names, PARAMETERS]:
            reserved.file(self.folder / name)

    def _has_parameters(self) -> bool:
        """If so, the file is not written again, and can be the batch's own parameter file."""
        path = self.folder / PARAMETERS
        return path.is_file() and path.read_bytes() == self._parameters

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Take the folder for this run, or refuse it."""
        (self.folder / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
        with (self.folder / STATE_FOLDER / "lock").open("a") as lock:
            if not try_to_lock(lock.fileno()):
                raise BgsegError(f"{self.folder}: another batch is writing here; wait for it")
            with Lease.granted(self.folder) as self._lease:
                self._stored, errors = load_records(self.folder)
                for path, error in errors.items():
                    log.warning(
                        "%s: batch record cannot be parsed (%s); its outputs and table rows are kept. "
                        "Restore the file, or delete it to drop those rows",
                        path,
                        error,
                    )
                self._check_recipe()
                yield

    def _check_recipe(self) -> None:
        before = self._facts
        with contextlib.suppress(FileNotFoundError, ValueError):  # each record knows its own too
            before = json.loads(self._recipe_file.read_bytes())
        if (changes := differences(before, self._facts)) and not self._overwrite:
            raise BgsegError(
                f"{self.folder}: holds results of other settings ({changes}); "
                "add --overwrite to replace them, or choose another folder"
            )
        for record in self._stored.values():
            if not record.recipe:  # bgseg 0.1 kept one recipe for the whole folder
                record.recipe = before
                self._save(record)

    def _save(self, record: Record) -> None:
        write_whole(record.file(self.folder), record.as_bytes())

    def plan(self, inputs: Sequence[Input]) -> list[Job]:
        """The jobs for the inputs that are not done, the longest first."""
        write_whole(self._recipe_file, json.dumps(self._facts).encode())
        if not self._has_parameters():
            write_whole(self.folder / PARAMETERS, self._parameters)
        matches = match_inputs(inputs, self._stored, self.folder)
        self._named = {match.name: match.item for match in matches}
        self._relabel([match for match in matches if match.is_unchanged])
        is_continuous = self._order.recipe.reading.continuous
        items = plan_work(matches, self._stored, self.folder, self._is_current, is_continuous)
        for item in items:
            for entry in item.entries:
                entry.record.recipe = self._facts
                entry.record.run = self._lease.token
            self._attempts |= {record.name: record for record in item.pending_records}
        return [Job(item, self._order, self._lease, self._overwrite, self._read) for item in items]

    def _is_current(self, record: Record) -> bool:
        return not self._overwrite and not differences(record.recipe, self._facts)

    def _relabel(self, matches: Sequence[Match]) -> None:
        """Store the current paths and timestamps of inputs whose content is unchanged."""
        new_labels = {self._stored[match.name].input: str(match.item.path) for match in matches}
        for name, item, _ in matches:
            stored = self._stored[name]
            record = dataclasses.replace(stored, input=str(item.path), path=str(item.place))
            if record.input != stored.input:
                record.events = _replace_end_sources(record.events, new_labels)
                record.objects = _replace_end_sources(record.objects, new_labels)
            with contextlib.suppress(OSError):  # a recorder may delete it at any time
                if record.fingerprint != item.fingerprint:
                    record.set_identity(item)
            if record != stored:
                self._save(record)

    def note(self, record: Record) -> None:
        self._attempts[record.name] = record

    def close_books(self, others: Sequence[SkippedInput]) -> list[Record]:
        """Write the tables. Returns how each of this run's inputs stands."""
        earlier = list(self._stored.values())
        self._stored, errors = load_records(self.folder)
        records = list(map(self._standing, self._named))
        kept = sorted((record for record in self._stored.values() if record.has_results), key=get_sort_key)
        listed = sorted(records + [r for r in kept if r.name not in self._named], key=get_sort_key)
        # The rows of a record that cannot be parsed exist only in the tables.
        known = [*earlier, *listed, *kept] if errors else None
        tables.write_summary(self.folder, listed, others, self._facts, known)
        for table, is_asked in tables.asked_of(self._order).items():
            if is_asked or any(getattr(record, table) for record in earlier):
                tables.write_table(self.folder, table, kept, self._order, known)
        return records

    def _standing(self, name: str) -> Record:
        stored, attempt = self._stored.get(name), self._attempts.get(name)
        if stored and (not attempt or (stored.run == attempt.run and stored.settled)):
            return stored
        assert attempt
        kept = "; its earlier results are kept" if stored and stored.has_results else ""
        return dataclasses.replace(attempt, message=attempt.message + kept, outputs=[], scores=None)


def _replace_end_sources(rows: list[dict[str, Any]], new_labels: dict[str, str]) -> list[dict[str, Any]]:
    return [
        row | {"end_source": new_labels[row["end_source"]]} if row.get("end_source") in new_labels else row
        for row in rows
    ]


def _within(folder: Path, files: Sequence[Path]) -> list[Path]:
    """Outputs are renamed into place, so they can harm only the files whose real names lie among them."""
    inside = paths.real(folder)
    parents = {parent: paths.real(parent).is_relative_to(inside) for parent in {f.parent for f in files}}
    near = (file for file in files if parents[file.parent] or file.is_symlink())
    return [real for real in map(paths.real, near) if real.is_relative_to(inside)]
