"""Matching a batch's inputs to the records of earlier runs by content, and naming the new ones."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bgseg.batch import migration
from bgseg.batch.content import KEY_BLOCK_INDEX
from bgseg.batch.inputs import Input, located
from bgseg.batch.records import Record, get_record_path


class Match(NamedTuple):
    name: str  # the stem of the input's outputs
    item: Input
    is_unchanged: bool  # the record of that name was made from the same frames and ground truth


def match_inputs(inputs: Sequence[Input], stored: dict[str, Record], output_directory: Path) -> list[Match]:
    """Give each input the name of its record in `stored`, or a name that no record has held."""
    matches = _RecordMatcher(inputs, stored).match_all()
    used_names = {name.casefold() for name in stored}
    for item in inputs:
        if item not in matches:
            name = next(
                name
                for name in _generate_names(item)
                # A record that cannot be parsed keeps its name, and so its outputs.
                if name.casefold() not in used_names and not get_record_path(output_directory, name).exists()
            )
            used_names.add(name.casefold())
            matches[item] = Match(name, item, False)
    return [matches[item] for item in inputs]


def _generate_names(item: Input) -> Iterator[str]:
    if not item.path.is_dir():
        yield str(PurePosixPath(item.name).with_suffix(""))
    yield item.name
    yield from (f"{item.name}-{number}" for number in itertools.count(2))


class _RecordMatcher:
    """Assigns each record to at most one input, in passes from the strongest evidence to the weakest."""

    def __init__(self, inputs: Sequence[Input], stored: dict[str, Record]) -> None:
        self._inputs = inputs
        self._input_paths = {item.place for item in inputs}
        self._paths = {name: located(Path(record.path)) for name, record in stored.items()}
        self._by_path: dict[Path, list[Record]] = defaultdict(list)
        self._by_file_name: dict[str, list[Record]] = defaultdict(list)
        self._by_sample: dict[str, list[Record]] = defaultdict(list)
        self._by_key_digest: dict[str | None, list[Record]] = defaultdict(list)
        self._fingerprints: dict[Path, list[str]] = defaultdict(list)
        for name, record in stored.items():
            path = self._paths[name]
            self._by_path[path].append(record)
            self._by_file_name[path.name].append(record)
            self._by_sample[record.sample].append(record)
            if len(record.digests) > KEY_BLOCK_INDEX:
                self._by_key_digest[record.digests[KEY_BLOCK_INDEX]].append(record)
            self._fingerprints[path.parent].append(record.fingerprint)
        self._matches: dict[Input, Match] = {}
        self._matched_names: set[str] = set()

    def match_all(self) -> dict[Input, Match]:
        self._run_pass(lambda item: self._by_path[item.place], self._is_identical, is_unchanged=True)
        self._run_pass(self._list_relocated, self._is_identical, is_unchanged=True)
        self._run_pass(self._list_same_name, self._is_modified, is_unchanged=False)
        self._run_pass(self._list_renamed, self._has_grown, is_unchanged=False)
        return self._matches

    def _run_pass(
        self,
        list_candidates: Callable[[Input], list[Record]],
        is_match: Callable[[Input, Record], bool],
        is_unchanged: bool,
    ) -> None:
        for item in self._inputs:
            for record in [] if item in self._matches else list_candidates(item):
                with contextlib.suppress(OSError):  # the input's job reports the error
                    if record.name not in self._matched_names and is_match(item, record):
                        self._matches[item] = Match(record.name, item, is_unchanged)
                        self._matched_names.add(record.name)
                        break

    def _list_relocated(self, item: Input) -> list[Record]:
        """Return the records of which `item` may be a moved, restored or renamed copy."""
        unsampled = [record for record in self._by_file_name[item.place.name] if not record.sample]
        return [
            record
            for record in self._by_sample[item.sample] + unsampled
            for path in [self._paths[record.name]]
            if path.name == item.place.name or path in self._input_paths or not path.exists()
        ]

    def _list_same_name(self, item: Input) -> list[Record]:
        """Return the records at the path of `item`, then those of its file name whose path is gone."""
        candidates = self._by_file_name[item.place.name]
        unmatched = (record for record in candidates if record.name not in self._matched_names)
        return self._by_path[item.place] + [r for r in unmatched if not self._paths[r.name].exists()]

    def _list_renamed(self, item: Input) -> list[Record]:
        """Return the records that start as `item` does, and whose path is gone or holds other content."""
        with contextlib.suppress(OSError):  # the input's job reports the error
            return [
                record
                for record in self._by_key_digest[item.content.compute_key_digest()]
                if self._paths[record.name] in self._input_paths or not self._paths[record.name].exists()
            ]
        return []

    def _has_grown(self, item: Input, record: Record) -> bool:
        return item.place.is_file() and item.content.extends(record.size, record.digests)

    def _is_identical(self, item: Input, record: Record) -> bool:
        if record.sample not in ("", item.sample):
            return False
        if record.digests:
            return record.fingerprint == item.fingerprint or (
                item.content.equals(record.size, record.digests)
                and record.labels_digest == item.compute_labels_digest()
            )
        if record.sample and item.place.is_file():  # the sample includes the file's end
            return True
        previous_fingerprints = self._fingerprints[self._paths[record.name].parent]
        return migration.matches_fingerprint(item, record.fingerprint, previous_fingerprints)

    def _is_modified(self, item: Input, record: Record) -> bool:
        """Return whether `item` is the record's input, grown, truncated, or with other ground truth."""
        is_at_same_path = self._paths[record.name] == item.place
        if not item.is_readable:  # it will fail, and then names the results that are kept
            return is_at_same_path
        if not record.digests:
            if record.sample:
                return record.sample == item.sample
            return is_at_same_path and bool(item.label_files)
        content = item.content
        comparisons = content.equals, content.extends, content.is_prefix_of
        return any(compare(record.size, record.digests) for compare in comparisons)
