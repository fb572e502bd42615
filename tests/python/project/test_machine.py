"""The limits that Slurm or a container sets."""

import os

import pytest

import polyakit as pk
from polyakit import _machine
from polyakit._arguments import thread_count

VERSION_1 = "3:cpuset:/\n2:cpu,cpuacct:{0}\n1:memory:{0}\n0::/\n"
GROUPS = {
    "Slurm": (
        "0::/slurm/job/step\n",
        {
            "slurm/memory.max": "9000000",
            "slurm/job/memory.max": "1000000",
            "slurm/job/cpu.max": "250000 100000",
            "slurm/job/step/memory.max": "max",
            "slurm/job/step/cpu.max": "max 100000",
        },
    ),
    "a container": ("0::/\n", {"memory.max": "1000000", "cpu.max": "300000 100000"}),
    "version 1, whose path is the host's": (
        VERSION_1.format("/docker/a:b"),
        {
            "memory/memory.limit_in_bytes": "1000000",
            "cpu/cpu.cfs_quota_us": "300000",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ),
}


@pytest.fixture
def confine(tmp_path, monkeypatch):
    def forget():
        _machine.usable_memory.cache_clear()
        _machine._core_quotas.cache_clear()

    def set_up(memberships, files):
        for name, text in {"own": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        forget()

    monkeypatch.setattr(_machine, "_MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(_machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    yield set_up
    forget()


@pytest.mark.parametrize("kind", GROUPS)
def test_a_control_group_limits_threads_and_memory(kind, confine):
    confine(*GROUPS[kind])
    assert (thread_count(None), thread_count(8)) == (3, 8)
    with pytest.raises(MemoryError, match=r"may use 0\.001 GB"):
        pk.polya_urn([1, 2], 200_000)


def test_without_limits_the_machine_counts(confine):
    files = {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}
    confine(VERSION_1.format("/"), files | {"memory/memory.limit_in_bytes": str(2**63 - 4096)})
    assert thread_count(None) == 64
    assert _machine.usable_memory() == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
