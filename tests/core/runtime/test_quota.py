import math

import pytest

from fastnn.core.runtime.quota import cpu_quota

V1 = "5:cpuset:/box\n4:cpu,cpuacct:/docker/box\n"
CASES = {
    "no control groups": (None, {}, math.inf),
    "unlimited": ("0::/\n", {"cpu.max": "max 100000\n"}, math.inf),
    "container": ("0::/\n", {"cpu.max": "150000 100000\n"}, 1.5),
    "tighter ancestor": (
        "0::/pod/box\n",
        {"pod/cpu.max": "50000 100000\n", "pod/box/cpu.max": "400000 100000\n"},
        0.5,
    ),
    "another group's": ("0::/box\n", {"other/cpu.max": "50000 100000\n"}, math.inf),
    "version 1, mounted at the container's own group": (
        V1,
        {"cpu,cpuacct/cpu.cfs_quota_us": "200000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"},
        2,
    ),
    "version 1, unlimited": (
        V1,
        {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"},
        math.inf,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_quota_in_cores(tmp_path, case):
    membership, limits, cores = CASES[case]
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    if membership:
        files["proc/self/cgroup"] = membership
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == cores
