"""Running one job in a worker process: which recordings are read, and from which checkpoint."""

import contextlib
import copy
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from bgseg import __version__
from bgseg.batch.chain import RecordingChain
from bgseg.batch.inputs import Input
from bgseg.batch.job import Job
from bgseg.batch.plan import InputState
from bgseg.batch.records import Record
from bgseg.batch.staging import StagingDirectory
from bgseg.core.errors import BgsegError, describe, speak_of_options
from bgseg.media import open_source
from bgseg.pipeline.checkpoint import list_checkpoint_files
from bgseg.sinks.path_validation import OutputPathValidator

# The newest recording may still grow, so the checkpoint before it is kept as well as the one after it.
CHECKPOINT_COUNT = 2


def run_job(job: Job, threads: int, on_read: Callable[[str], None] = lambda _: None) -> list[Record]:
    """Return a record for each input that was attempted. A failure is a record too, so this never raises.

    Args:
        on_read: Called with each input's name once it has been read.
    """
    logging.getLogger("bgseg").setLevel(logging.ERROR)  # warnings go into the records
    speak_of_options()
    job = copy.deepcopy(job)
    try:
        if job.order.version != __version__:
            raise BgsegError(
                f"the worker has bgseg {__version__}, not {job.order.version}; install one version"
            )
        with contextlib.closing(StagingDirectory(job.lease)) as draft:
            return JobRunner(job, draft, threads, on_read).run()
    except Exception as error:
        return job.failed(describe(error))


@contextlib.contextmanager
def _record_failure(record: Record) -> Iterator[None]:
    """Turn an error that concerns only the input of `record` into its status."""
    try:
        yield
    except InterruptedError:
        raise
    except (BgsegError, OSError, MemoryError) as error:
        record.status = "failed"
        record.message = describe(error)


class JobRunner:
    """Processes a job's pending inputs, and those finished neighbours that share an event or an object."""

    def __init__(
        self, job: Job, draft: StagingDirectory, threads: int, on_read: Callable[[str], None]
    ) -> None:
        self._job = job
        self._entries = job.work.entries
        self._draft = draft
        self._threads = threads
        self._on_read = on_read
        self._output_directory = job.lease.results
        self._attempted: dict[int, Record] = {}
        self._prepared: set[int] = set()  # this and the next two hold indices of entries
        self._staged_checkpoints: list[int] = []
        self._checkpoints = {
            index
            for index in range(len(self._entries))
            if any(map(Path.exists, list_checkpoint_files(self._get_checkpoint_path(index))))
        }
        self._notices: list[str] = []  # for the next record

    def run(self) -> list[Record]:
        for index, entry in enumerate(self._entries):
            if entry.state is InputState.PENDING and index not in self._attempted:
                if self._prepare(index):
                    self._run_chain(index)
                else:
                    self._on_read(entry.record.name)
        return list(self._attempted.values())

    def _load_stored(self, index: int) -> Record | None:
        stored = self._entries[index].record.stored(self._output_directory)
        return stored if stored and stored.has_results else None

    def _get_checkpoint_path(self, index: int) -> Path:
        return self._entries[index].record.checkpoint(self._output_directory)

    def _prepare(self, index: int) -> bool:
        """Check an input and its output paths. If False, its record has the cause, and no model has run."""
        record = self._entries[index].record
        if index in self._attempted:
            return index in self._prepared
        self._attempted[index] = record
        self._job.record_progress(index)
        with _record_failure(record):
            record.outputs = self._job.order.list_outputs(record.name, Path(record.path).is_dir())
            source = open_source(record.path, self._job.order.recipe.reading)
            self._reserve_outputs(record)
            item = Input(Path(record.path), record.name)
            stored = self._load_stored(index)
            if stored and 0 < item.content.size < stored.size and not self._job.overwrite:
                record.status = "damaged"
                record.message = f"truncated from {stored.size} to {item.content.size} bytes"
                return False
            if len(self._entries) > 1:  # a broken file must not cost a warm-up in every run
                with contextlib.closing(iter(source.part(source.span))) as frames:
                    next(frames)
            record.set_identity(item)
            self._prepared.add(index)
        return index in self._prepared

    def _reserve_outputs(self, record: Record) -> None:
        """Refuse output paths that hold an input, or files that no earlier run of this input has written."""
        earlier = record.stored(self._output_directory)
        owned = earlier.outputs if earlier else []
        protected = [Path(record.path), *self._job.protected]
        for output in dict.fromkeys(record.outputs + owned):
            reservations = OutputPathValidator(protected, self._job.overwrite or output in owned)
            path = self._output_directory / output
            if output in (record.name, f"{record.name}_clips"):
                reservations.folder(path, output, record.files_of(output, self._output_directory))
            else:
                reservations.file(path)

    def _run_chain(self, pending_index: int) -> None:
        """Process the entry at `pending_index`, and go on until no later results are affected."""
        chain, start_index = self._create_chain(pending_index)
        previous = self._find_previous(start_index)
        was_linked = bool(previous and previous[1].is_linked)
        last_read_index = previous[0] if previous else start_index - 1
        with contextlib.closing(chain):
            for index in range(start_index, len(self._entries)):
                record, state, _ = self._entries[index]
                if state is InputState.DONE and index > pending_index and not was_linked and chain.is_idle:
                    break
                if state is not InputState.ABSENT:
                    stored = self._load_stored(index)
                    was_linked = stored.is_linked if stored else was_linked
                    if self._prepare(index):
                        if index > last_read_index + 1:  # the unread recordings' duration is unknown
                            chain.end_open_event()
                        self._process(chain, index)
                        if record.status != "failed":
                            last_read_index = index
                    self._on_read(record.name)
            chain.flush()
            self._commit(chain)

    def _process(self, chain: RecordingChain, index: int) -> None:
        record = self._entries[index].record
        self._job.record_progress(index)
        with _record_failure(record):
            chain.process(record)
        record.message = "; ".join(filter(None, [record.message, *self._notices]))
        self._notices.clear()
        is_camera = self._job.order.recipe.reading.continuous and not Path(record.path).is_dir()
        if is_camera and record.status != "failed":
            chain.save_checkpoint(record.checkpoint(self._draft.root))
            self._staged_checkpoints.append(index)
            if len(self._staged_checkpoints) > CHECKPOINT_COUNT:
                oldest = self._entries[self._staged_checkpoints.pop(0)].record
                _remove_checkpoint(oldest.checkpoint(self._draft.root))
            if chain.is_idle:
                self._commit(chain)

    def _commit(self, chain: RecordingChain) -> None:
        """Commit the chain's results, and then the checkpoints, which refer to them."""
        chain.commit()
        for index in self._staged_checkpoints:
            record = self._entries[index].record
            if record.settled:
                self._job.lease.check()
                for file in filter(Path.exists, list_checkpoint_files(record.checkpoint(self._draft.root))):
                    self._draft.publish(file)
                self._checkpoints.add(index)
        self._staged_checkpoints.clear()
        for index in sorted(self._checkpoints)[:-CHECKPOINT_COUNT]:
            _remove_checkpoint(self._get_checkpoint_path(index))
            self._checkpoints.remove(index)

    def _find_previous(self, index: int) -> tuple[int, Record] | None:
        """Return the index and the stored record of the last entry before `index` that has results."""
        for previous_index in reversed(range(index)):
            if stored := self._load_stored(previous_index):
                return previous_index, stored
        return None

    def _is_rereadable(self, index: int) -> bool:
        return self._entries[index].state is InputState.DONE and index not in self._attempted

    def _create_chain(self, index: int) -> tuple[RecordingChain, int]:
        """Return a chain that is ready for the entry at `index` or an earlier one, and that entry's index.

        Without a checkpoint after the previous recording, it starts at the last boundary that no event or
        object spans.
        """
        while previous := self._find_previous(index):
            previous_index, stored = previous
            if chain := self._resume_chain(previous_index):
                self._warm_up(chain, previous_index)
                return chain, index
            if not (stored.is_linked and self._is_rereadable(previous_index)):
                return self._create_chain_after(previous_index), index
            index = previous_index
        return RecordingChain(self._job, self._draft, self._threads), index

    def _resume_chain(self, index: int) -> RecordingChain | None:
        """Return a chain in the state after the entry at `index`, if that entry's checkpoint is usable."""
        if index not in self._checkpoints or not self._entries[index].is_current:
            return None
        input_paths = {e.record.name: e.record.path for e in self._entries if e.state is InputState.DONE}
        chain = RecordingChain(self._job, self._draft, self._threads)
        with self._discard_damaged_checkpoint(index):
            if chain.resume(self._get_checkpoint_path(index), input_paths):
                return chain
        chain.close()
        return None

    def _create_chain_after(self, index: int) -> RecordingChain:
        """Return a chain with no tracks or events, whose models have learnt from the entry at `index`."""
        chain = RecordingChain(self._job, self._draft, self._threads)
        if index in self._checkpoints and self._entries[index].is_current:
            with self._discard_damaged_checkpoint(index):
                chain.load_models(self._get_checkpoint_path(index))
        self._warm_up(chain, index)
        chain.is_event_listed = self._create_duplicate_filter(index)
        return chain

    @contextlib.contextmanager
    def _discard_damaged_checkpoint(self, index: int) -> Iterator[None]:
        try:
            yield
        except BgsegError, OSError:
            name = self._entries[index].record.input
            self._notices.append(f"the checkpoint after {name} is damaged, so the background is learnt again")
            _remove_checkpoint(self._get_checkpoint_path(index))
            self._checkpoints.discard(index)

    def _warm_up(self, chain: RecordingChain, index: int) -> None:
        if self._entries[index].state is InputState.DONE:
            with contextlib.suppress(BgsegError):  # the models then start from the next recording
                chain.warm_up(self._entries[index].record.path)

    def _create_duplicate_filter(self, index: int) -> Callable[[Record, float], bool]:
        """Return a predicate for events that a row of the entry at `index`, or of an earlier one, covers."""
        indices = {os.path.basename(entry.record.path): i for i, entry in enumerate(self._entries)}
        listed_end = (-1, 0.0)  # entry index and local time
        for earlier_index in reversed(range(index + 1)):
            stored = self._load_stored(earlier_index)
            if stored and not stored.is_linked:
                break
            for row in stored.events if stored else ():
                end_index = indices.get(os.path.basename(row["end_source"]), -1)
                if self._can_event_span(index + 1, end_index, row["end_time"]):
                    end_time = row["end_time"] + self._job.order.recipe.events.merge_gap
                    listed_end = max(listed_end, (end_index, end_time))
        return lambda record, end_time: (indices[os.path.basename(record.path)], end_time) <= listed_end

    def _can_event_span(self, first_index: int, end_index: int, end_time: float) -> bool:
        """Return whether a stored event can cover these entries, up to `end_time` in the last one.

        If that entry was never read, or another event starts in that range, then the stored event ended in
        another file of the same name, as on an earlier memory card.
        """
        records = {index: self._load_stored(index) for index in range(first_index, end_index + 1)}
        return records.get(end_index) is not None and not any(
            (index, row["start_time"]) < (end_index, end_time)
            for index, record in records.items()
            for row in (record.events if record else ())
        )


def _remove_checkpoint(path: Path) -> None:
    for file in list_checkpoint_files(path):
        file.unlink(missing_ok=True)
