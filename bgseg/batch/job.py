"""What a worker is asked to do."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from bgseg.batch.plan import InputState, WorkItem
from bgseg.batch.records import Record
from bgseg.batch.request import BatchRequest
from bgseg.batch.staging import Lease


@dataclass(frozen=True)
class Job:
    work: WorkItem
    order: BatchRequest
    lease: Lease
    overwrite: bool
    protected: list[Path]  # what the batch reads among its results

    @property
    def _progress_path(self) -> Path:
        return self.lease.folder / self.work.entries[0].record.file(self.lease.results).stem

    def record_progress(self, index: int) -> None:
        """In the worker, record that the entry at `index` is read next, in case that kills the process."""
        self._progress_path.write_text(str(index))

    def recover_from_crash(self, message: str) -> tuple[list[Record], Job | None]:
        """After its worker has died, return the finished and failed records, and a job for the rest."""
        try:
            crashed_index = int(self._progress_path.read_text())
            self._progress_path.unlink()
        except OSError, ValueError:
            return self.failed(message), None
        records = []
        entries = list(self.work.entries)
        for index, entry in enumerate(entries):
            stored = entry.record.stored(self.lease.results)
            if stored and stored.has_results and stored.run == self.lease.token:
                records.append(stored)
                entries[index] = entry._replace(state=InputState.DONE, is_current=True)
            elif index == crashed_index:
                records.append(dataclasses.replace(entry.record, status="failed", message=message))
            if index == crashed_index:
                entries[index] = entries[index]._replace(state=InputState.ABSENT)
        work = self.work._replace(entries=entries)
        return records, dataclasses.replace(self, work=work) if work.pending_records else None

    def failed(self, message: str) -> list[Record]:
        for record in self.work.pending_records:
            if not record.settled:
                record.status, record.message = "failed", message
        return self.work.pending_records
