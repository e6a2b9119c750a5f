"""Grouping a batch's inputs into units of work, each of which one background model processes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from bgseg.batch.inputs import located
from bgseg.batch.matching import Match
from bgseg.batch.records import Record
from bgseg.media.listing import natural_key


class InputState(Enum):
    PENDING = auto()  # it has no complete, current results
    DONE = auto()
    ABSENT = auto()  # it cannot be read: a recorder has deleted it, or it has crashed a worker


class WorkEntry(NamedTuple):
    record: Record  # new and empty; the worker fills it if it processes the input
    state: InputState
    is_current: bool  # its stored results were made with this run's settings


class WorkItem(NamedTuple):
    """One input, or with `--continuous` all the recordings of one camera in time order."""

    entries: list[WorkEntry]
    size: int  # pending bytes, so that long jobs can start first

    @property
    def pending_records(self) -> list[Record]:
        return [entry.record for entry in self.entries if entry.state is InputState.PENDING]


def get_sort_key(record: Record) -> tuple[Any, ...]:
    """Return a key that puts each directory's inputs in natural order, which is a camera's time order."""
    path = Path(record.path)
    return [natural_key(part) for part in path.parent.parts], natural_key(path.name), natural_key(record.name)


def plan_work(
    matches: Sequence[Match],
    stored: dict[str, Record],
    output_directory: Path,
    is_current: Callable[[Record], bool],
    is_continuous: bool,
) -> list[WorkItem]:
    """Return the work items that have a pending input, the largest first."""
    groups: dict[Path | str, list[WorkEntry]] = defaultdict(list)
    sizes: dict[Path | str, int] = defaultdict(int)
    for name, item, is_unchanged in matches:
        key = item.place.parent if is_continuous and not item.path.is_dir() else name
        has_current_settings = name in stored and is_current(stored[name])
        is_done = is_unchanged and has_current_settings and stored[name].is_complete(output_directory)
        state = InputState.DONE if is_done else InputState.PENDING
        groups[key].append(
            WorkEntry(Record(name, str(item.path), str(item.place)), state, has_current_settings)
        )
        if not is_done and item.is_readable:
            sizes[key] += item.content.size
    matched_names = {match.name for match in matches}
    input_paths = {match.item.place for match in matches}
    for name, record in stored.items():
        path = located(Path(record.path))
        # A record whose path now holds other content is from another memory card.
        is_absent = name not in matched_names and path not in input_paths
        if is_absent and path.parent in groups and record.has_results and not path.is_dir():
            entry = WorkEntry(Record(name, record.input, str(path)), InputState.ABSENT, is_current(record))
            groups[path.parent].append(entry)
    items = [
        WorkItem(sorted(entries, key=lambda entry: get_sort_key(entry.record)), sizes[key])
        for key, entries in groups.items()
    ]
    return sorted((item for item in items if item.pending_records), key=lambda item: -item.size)
