"""CPU and memory limits, read from mock /proc and cgroup trees."""

import os
from pathlib import Path

import pytest

from bgseg.core import cgroups
from bgseg.core.threads import available_cores
from tests.helpers import cli, moving_square, write_video

V1_CPU = "cgroup cgroup rw,cpu,cpuacct"
V1_MEMORY = "cgroup cgroup rw,memory"
V2 = "cgroup2 cgroup2 rw"


def write_cgroup_tree(membership, file_system, files, mount_root="/"):
    Path("proc").mkdir()
    Path("proc/cgroup").write_text(f"9:cpuset:/other\n{membership}\n")
    Path("proc/mountinfo").write_text(
        "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"30 20 0:26 {mount_root} {Path.cwd()}/cgroup\\040fs rw shared:4 - {file_system}\n"
    )
    for name, content in files.items():
        path = Path("cgroup fs", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")


def create_v1_quota(directory, quota):
    return {f"{directory}/cpu.cfs_quota_us": quota, f"{directory}/cpu.cfs_period_us": 100000}


def create_container_environment():
    """Make the command see 64 cores and the mock cgroup tree, and log each process that it spawns."""
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(
        "import pathlib, sys\n"
        "from bgseg.core import cgroups\n"
        "cgroups.PROC_DIRECTORY = pathlib.Path('proc').absolute()\n"
        "if '--multiprocessing-fork' in sys.orig_argv:\n"
        "    with open('workers.log', 'a') as log:\n"
        "        print('started', file=log)\n"
    )
    python_path = os.pathsep.join([str(Path("site").absolute()), os.environ.get("PYTHONPATH", "")])
    return {**os.environ, "PYTHONPATH": python_path, "PYTHON_CPU_COUNT": "64"}


@pytest.mark.parametrize(
    ("membership", "file_system", "files", "mount_root", "expected_count"),
    [
        ("0::/", V2, {"cpu.max": "200000 100000"}, "/", 2),
        ("0::/", V2, {"cpu.max": "10000 100000"}, "/", 1),
        ("0::/", V2, {"cpu.max": "125000 50000"}, "/", 3),
        ("0::/", V2, {"cpu.max": "max 100000"}, "/", 64),
        ("0::/", V2, {"cpu.max": "9900000 100000"}, "/", 64),
        ("0::/a/b", V2, {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, "/", 3),
        ("0::/a/b", V2, {"a/cpu.max": "300000 100000", "a/b/cpu.max": "500000 100000"}, "/", 3),
        ("0::/a", V2, {"b/cpu.max": "300000 100000"}, "/", 64),
        ("0::/../a", V2, {"cpu.max": "300000 100000"}, "/", 64),
        ("4:cpu,cpuacct:/docker/id", V1_CPU, create_v1_quota(".", 400000), "/docker/id", 4),
        ("4:cpu,cpuacct:/a/b", V1_CPU, create_v1_quota("a", 200000) | create_v1_quota("a/b", -1), "/", 2),
        ("4:cpu,cpuacct:/", V1_CPU, create_v1_quota(".", -1), "/", 64),
    ],
)
def test_the_core_count_follows_the_quota(
    membership, file_system, files, mount_root, expected_count, monkeypatch
):
    write_cgroup_tree(membership, file_system, files, mount_root)
    monkeypatch.setattr(cgroups, "PROC_DIRECTORY", Path("proc"))
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert available_cores() == expected_count


def test_a_platform_without_cgroups_has_no_limits(monkeypatch):
    monkeypatch.setattr(cgroups, "PROC_DIRECTORY", Path("absent"))
    assert cgroups.read_cpu_quota() is None
    assert cgroups.read_memory_limit() is None


def test_batch_starts_one_worker_per_core_of_the_quota():
    write_cgroup_tree("0::/pod/container", V2, {"pod/cpu.max": "200000 100000"})
    for index in range(4):
        write_video(f"videos/{index}.mkv", moving_square(5, seed=index)[0])
    cli("batch", "videos", "-m", "mog2", "-o", "out", env=create_container_environment())
    assert len(Path("workers.log").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("membership", "file_system", "files"),
    [
        ("0::/a/b", V2, {"a/memory.max": 1000, "a/b/memory.max": "max"}),
        ("4:memory:/a", V1_MEMORY, {"a/memory.limit_in_bytes": 1000, "memory.limit_in_bytes": 2**63 - 4096}),
    ],
)
def test_a_model_over_the_memory_limit_is_refused(membership, file_system, files, clip):
    write_cgroup_tree(membership, file_system, files)
    assert "of memory" in cli("run", clip, status=1, env=create_container_environment()).stderr
