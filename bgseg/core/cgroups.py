"""The CPU and memory limits of this process's Linux control groups, v1 and v2."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROC_DIRECTORY = Path("/proc/self")


def read_cpu_quota() -> float | None:
    """Return the lowest CPU quota of the cgroup and its ancestors, in cores, or None if there is none."""
    quotas = []
    for directory in _find_directories("cpu"):
        match _read_fields(directory, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():  # unlimited is "max" in v2, and -1 in v1
                quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def read_memory_limit() -> int | None:
    """Return the lowest memory limit of the cgroup and its ancestors, in bytes, or None if there is none."""
    limits = (
        int(field)
        for directory in _find_directories("memory")
        for field in _read_fields(directory, "memory.max", "memory.limit_in_bytes")
        if field.isdigit()
    )
    return min(limits, default=None)


def _find_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of this process's cgroup for `controller`, and of its mounted ancestors."""
    cgroup_paths = {}  # by file system type
    for line in _read_text(PROC_DIRECTORY / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            cgroup_paths["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            cgroup_paths["cgroup"] = PurePosixPath(path)
    for mount_type, mount_root, mount_point in _read_mounts(controller):
        cgroup_path = cgroup_paths.get(mount_type)
        # A container without a cgroup namespace mounts only its own subtree, which is `mount_root`.
        if cgroup_path and cgroup_path.is_relative_to(mount_root) and ".." not in cgroup_path.parts:
            relative_path = cgroup_path.relative_to(mount_root)
            yield from (Path(mount_point, path) for path in (relative_path, *relative_path.parents))


def _read_mounts(controller: str) -> Iterator[tuple[str, str, str]]:
    """Yield the type, root and mount point of each cgroup mount that can have `controller`."""
    for line in _read_text(PROC_DIRECTORY / "mountinfo").split("\n"):
        mount_fields, _, file_system_fields = line.partition(" - ")
        match file_system_fields.split(" "):
            case [mount_type, _, options] if mount_type == "cgroup2" or (
                mount_type == "cgroup" and controller in options.split(",")
            ):
                mount_root, mount_point = map(_unescape_octal, mount_fields.split(" ")[3:5])
                yield mount_type, mount_root, mount_point


def _unescape_octal(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field)


def _read_fields(directory: Path, *file_names: str) -> list[str]:
    return [field for name in file_names for field in _read_text(directory / name).split()]


def _read_text(path: Path) -> str:
    """Return "" for a file that this platform or cgroup version does not have."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
