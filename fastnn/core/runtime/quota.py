"""The CPU quota of a container, which OpenMP does not see."""

import math
import os
from pathlib import Path, PurePosixPath


def _cores_in(folder: Path) -> float:
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # cgroups 2 and 1
        try:
            quota, period = b" ".join((folder / name).read_bytes() for name in names).split()
        except OSError:
            continue
        if quota.isdigit():
            return int(quota) / int(period)
    return math.inf


def cpu_quota(root: Path = Path("/")) -> float:
    """The tightest quota on this process's control group and its ancestors, in cores."""
    try:
        memberships = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return math.inf
    cores = math.inf
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = PurePosixPath(path.lstrip("/"))
            for ancestor in (group, *group.parents):
                cores = min(cores, _cores_in(root / "sys/fs/cgroup" / controllers / ancestor))
    return cores
