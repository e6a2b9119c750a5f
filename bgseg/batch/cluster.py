"""Running jobs on a Dask cluster whose workers see the same files."""

import contextlib
import logging
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from bgseg.batch.job import Job
from bgseg.batch.records import Record
from bgseg.batch.runner import run_job
from bgseg.core.errors import BgsegError, describe
from bgseg.core.stream_url import StreamUrl

log = logging.getLogger(__name__)
CONNECT_SECONDS, POLL_SECONDS = 10, 1


def run_on_cluster(jobs: Sequence[Job], address: str, threads: int | None) -> Generator[Record]:
    try:
        from distributed import Client
    except ImportError:
        raise BgsegError(
            '--scheduler needs Dask; in the bgseg checkout, run: pip install ".[cluster]"'
        ) from None
    name = StreamUrl(address)
    # These log a lost connection with tracebacks.
    for library in ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio"):
        logging.getLogger(library).handlers = [logging.NullHandler()]
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise BgsegError(f"{name}: no Dask scheduler answers; start one with `dask scheduler`") from None
    try:
        yield from _Dispatcher(client, name, threads or 1).run(jobs)
    except ConnectionError:
        raise BgsegError(f"{name}: the scheduler was lost; run the batch again to resume") from None
    finally:
        with contextlib.suppress(OSError):
            client.close(CONNECT_SECONDS)


class _Dispatcher:
    """Dask gives a dead worker's jobs to another, and fails all those that were on several that died.

    So no job waits on a worker, and one that is blamed in company is tried again alone.
    """

    def __init__(self, client: Any, name: StreamUrl, threads: int) -> None:
        self._client, self._name, self._threads = client, name, threads
        self._scheduler = client.scheduler_info().get("id")
        self._had_room = True

    def run(self, jobs: Sequence[Job]) -> Iterator[Record]:
        from distributed import KilledWorker

        waiting, suspects = deque(jobs), deque[Job]()
        running: dict[Any, Job] = {}
        in_company: set[Any] = set()
        while waiting or suspects or running:
            room = self._room()
            while len(running) < room and (waiting or (suspects and not running)):
                job = (waiting or suspects).popleft()
                running[self._client.submit(run_job, job, self._threads, pure=False)] = job
            if len(running) > 1:
                in_company.update(running)
            for future in self._finished(list(running)):
                job = running.pop(future)
                try:
                    yield from future.result()
                except KilledWorker:
                    if future in in_company:
                        suspects.append(job)
                    else:
                        records, remaining_job = job.recover_from_crash("its workers died")
                        waiting.extend(filter(None, [remaining_job]))
                        yield from records
                except Exception as error:
                    self._room()  # it is not the job's fault if the scheduler has gone
                    yield from job.failed(describe(error))
                in_company.discard(future)

    def _room(self) -> int:
        """How many jobs the workers can run at once. With no worker, one job waits for the first."""
        try:
            if self._client.status != "running" or self._client.scheduler_info().get("id") != self._scheduler:
                raise OSError
            room = sum(self._client.nthreads().values())
        except Exception as error:  # Dask has many ways to say it
            raise ConnectionError from error
        if self._had_room and not room:
            log.warning("%s has no workers; waiting for `dask worker %s`", self._name, self._name)
        self._had_room = bool(room)
        return max(room, 1)

    @staticmethod
    def _finished(futures: list[Any]) -> list[Any]:
        from distributed import wait

        with contextlib.suppress(Exception):  # a time-out, or a cancellation that the futures show too
            wait(futures, POLL_SECONDS, "FIRST_COMPLETED")
        return [future for future in futures if future.done()]
