"""Running jobs in local processes. Unlike in the standard pools, one that dies takes only its own job."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from bgseg.batch.job import Job
from bgseg.batch.records import Record
from bgseg.batch.runner import run_job
from bgseg.core.threads import available_cores


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # between jobs, the parent decides
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            job, threads = connection.recv()
            connection.send(run_job(job, threads, connection.send))


def _die_with_parent() -> None:
    """An orphan would go on writing into the results of the next run."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.connection.close()
        self.process.terminate()
        self.process.join(10)
        self.process.kill()


def run_locally(
    jobs: Sequence[Job], count: int | None, threads: int | None, passed: Callable[[str], None]
) -> Generator[Record]:
    """Records come when their job ends, but `passed` gets the name of each input as soon as it is read."""
    cores = available_cores()
    count = min(count or max(cores // (threads or 1), 1), len(jobs))
    waiting = deque(jobs)
    idle: list[_Worker] = []
    busy: dict[Any, tuple[_Worker, Job]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker, job = idle.pop() if idle else _Worker(), waiting.popleft()
                # The last jobs take a double share, since other cores will soon be free.
                share = min(max(cores // count, 1) * (2 if len(waiting) < count else 1), cores)
                busy[worker.connection] = worker, job
                with contextlib.suppress(OSError):  # a dead worker shows below
                    worker.connection.send((job, threads or share))
            for connection in wait(list(busy)):
                worker, job = busy[connection]
                try:
                    if isinstance(sent := worker.connection.recv(), str):
                        passed(sent)
                        continue
                    idle.append(worker)
                except EOFError, OSError:
                    worker.end()
                    sent, remaining_job = job.recover_from_crash(
                        f"its worker died (status {worker.process.exitcode})"
                    )
                    waiting.extend(filter(None, [remaining_job]))
                del busy[connection]
                yield from sent
    finally:
        for worker in idle + [worker for worker, _ in busy.values()]:
            worker.end()
