"""Workers write into drafts, which replace earlier results only when whole, and only while the run lasts."""

import contextlib
import dataclasses
import os
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bgseg.batch.records import STATE_FOLDER, Record
from bgseg.core import paths
from bgseg.core.files import remove_partials
from bgseg.pipeline.checkpoint import list_checkpoint_files


@dataclass(frozen=True)
class Lease:
    """One run's right to write results. A worker on a cluster can outlive the run that sent it."""

    results: Path
    token: str

    @classmethod
    @contextlib.contextmanager
    def granted(cls, results: Path) -> Iterator[Lease]:
        """For the holder of the folder's lock. It ends every earlier lease."""
        lease = cls(results, secrets.token_hex(8))
        lease._end_all()
        lease.folder.mkdir(parents=True)
        lease._sign.touch()
        try:
            yield lease
        finally:
            lease._end_all()

    @property
    def folder(self) -> Path:
        return self.results / STATE_FOLDER / "drafts" / self.token

    @property
    def _sign(self) -> Path:
        return self.folder / "lease"

    def check(self) -> None:
        if not self._sign.exists():
            raise InterruptedError("the batch has ended, or its results are not on a shared disk")

    def _end_all(self) -> None:
        for sign in self.folder.parent.glob(f"*/{self._sign.name}"):
            sign.unlink(missing_ok=True)
        shutil.rmtree(self.folder.parent, ignore_errors=True)


class StagingDirectory:
    """A private copy of the tree of results. It goes with the lease, so that a late `commit` fails."""

    def __init__(self, lease: Lease) -> None:
        lease.check()
        self._lease = lease
        self.output_directory = lease.results
        self.root = lease.folder / secrets.token_hex(8)
        (self.root / STATE_FOLDER).mkdir(parents=True)

    def commit(self, record: Record) -> None:
        """Put a record's outputs in place of the earlier ones of its input."""
        self._lease.check()
        earlier = record.stored(self.output_directory)
        outputs = list(dict.fromkeys([*record.outputs, *(earlier.outputs if earlier else ())]))
        # If we are killed half way, the next run knows that the files are ours, and not whole.
        self._save(dataclasses.replace(record, outputs=outputs, settled=False))
        for output in filter(self._is_inside, outputs):
            stale = set(record.files_of(output, self.output_directory))
            for file in record.files_of(output, self.root):
                stale.discard(self.publish(file))
            for file in stale:
                file.unlink(missing_ok=True)
            remove_partials(self.output_directory / output)
        for file in list_checkpoint_files(record.checkpoint(self.output_directory)):
            file.unlink(missing_ok=True)
        self._save(record)

    def amend(self, record: Record) -> None:
        """Update a committed record with its staged tracks and clips, and remove the clips of no event."""
        self._lease.check()
        outputs = list(filter(self._is_inside, record.outputs))
        for output in outputs:
            for file in record.files_of(output, self.root):
                self.publish(file)
        self._save(record)
        if (clip_directory := f"{record.name}_clips") in outputs:
            stems = {Path(event["clip"]).stem for event in record.events if event["clip"]}
            for file in record.files_of(clip_directory, self.output_directory):
                if file.stem not in stems:
                    file.unlink(missing_ok=True)

    def _is_inside(self, output: str) -> bool:
        """A record that was tampered with must not get other files removed."""
        return paths.absolute(self.output_directory / output).is_relative_to(self.output_directory)

    def publish(self, file: Path) -> Path:
        target = self.output_directory / file.relative_to(self.root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)  # a folder of the results may be a link to another disk
        return target

    def _save(self, record: Record) -> None:
        record.file(self.root).write_bytes(record.as_bytes())
        os.replace(record.file(self.root), record.file(self.output_directory))

    def close(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        with contextlib.suppress(OSError):  # a writer may have made it again after the lease ended
            self._lease.folder.rmdir()
