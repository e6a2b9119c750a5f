"""`batch --scheduler`, against a Dask cluster on loopback."""

import contextlib
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.helpers import (
    cli,
    free_port,
    moving_square,
    read_masks,
    read_rows,
    start_cli,
    wait_until,
    write_long_video,
    write_video,
)

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(contextlib.ExitStack):
    def __enter__(self):
        self._address = f"tcp://127.0.0.1:{(port := free_port())}"
        self.scheduler = self._dask("scheduler", "--port", str(port))
        return self

    def _dask(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOCAL]
        return self._own(subprocess.Popen(command, stderr=subprocess.DEVNULL))

    def _own(self, process):
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def worker(self, threads=1):
        return self._dask("worker", self._address, "--nthreads", str(threads), "--no-nanny")

    def batch(self):
        return self._own(start_cli("batch", "in", "-o", "out", "-m", "mog2", "--scheduler", self._address))


@pytest.fixture
def cluster():
    with Cluster() as started:
        yield started


def is_reading(worker, name=""):
    with contextlib.suppress(psutil.Error):
        return any(f"/in/{name}" in file.path for file in psutil.Process(worker.pid).open_files())


def test_a_batch_finishes_although_a_worker_is_killed(cluster):
    write_long_video("in/0.mkv", 100)
    for index in (1, 2, 3):
        shutil.copy("in/0.mkv", f"in/{index}.mkv")
    workers, batch = [cluster.worker(), cluster.worker()], cluster.batch()
    wait_until(lambda: list(filter(is_reading, workers)))[0].kill()
    messages = batch.communicate(timeout=120)[1]
    assert batch.returncode == 0, messages
    assert [len(read_masks(f"out/{index}_mask.mkv")) for index in range(4)] == [2000] * 4
    assert not list(Path("out").rglob("*.part"))


def test_an_input_that_kills_workers_fails_alone(cluster):
    write_long_video("in/fatal.mkv", 1000)
    for name in "ab":
        write_video(f"in/{name}.mkv", moving_square()[0])
    worker, batch = cluster.worker(), cluster.batch()

    def is_finished_or_reading():
        return batch.poll() is not None or is_reading(worker, "fatal")

    while wait_until(is_finished_or_reading) and batch.poll() is None:
        worker.kill()
        worker = cluster.worker()
    assert [row["status"] for row in read_rows("out/summary.csv")] == ["ok", "ok", "failed"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=str)
def test_a_worker_does_not_outlive_its_run(cluster, stop):
    write_long_video("in/a.mkv", 5000)
    worker, batch = cluster.worker(), cluster.batch()
    wait_until(lambda: is_reading(worker))
    batch.send_signal(stop)
    assert b"Traceback" not in batch.communicate(timeout=30)[1]
    cli("batch", "in", "-o", "out", "-m", "mog2", "--end", 5, "--overwrite")
    wait_until(lambda: not is_reading(worker), 10)
    assert "1 are already done" in cli("batch", "in", "-o", "out", "-m", "mog2", "--end", 5).stderr
    assert len(read_masks("out/a_mask.mkv")) == 5


def test_a_lost_scheduler_is_one_line(cluster):
    write_long_video("in/a.mkv", 5000)
    worker, batch = cluster.worker(), cluster.batch()
    wait_until(lambda: is_reading(worker))
    cluster.scheduler.kill()
    lines = batch.communicate(timeout=90)[1].decode().splitlines()
    assert batch.returncode == 1 and "scheduler was lost" in lines[-1]
    assert all(line.startswith("bgseg: ") for line in lines), lines
