"""The default number of threads, with /proc and /sys stood in for by files."""

import pytest

from grainless.gpu import Denoiser
from grainless.gpu.cpu import cores

VERSION_2 = "30 25 0:26 {root} {mount} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
VERSION_1 = "31 25 0:27 {root} {mount} rw,nosuid - cgroup cgroup rw,cpu,cpuacct"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def fit(group, mount_line, root, files):
        (tmp_path / "cgroup").write_text(f"9:memory:/elsewhere\n{group}\n")
        mounts = ["22 1 8:1 / / rw - ext4 /dev/sda1 rw", mount_line.format(root=root, mount=tmp_path / "sys")]
        (tmp_path / "mountinfo").write_text("\n".join(mounts))
        for name, text in files.items():
            (tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "sys" / name).write_text(text)

    monkeypatch.setattr(cores, "_PROCESS", tmp_path)
    monkeypatch.setattr(cores, "visible_cores", lambda: 16)
    return fit


@pytest.mark.parametrize(
    ("group", "mount_line", "root", "files", "expected"),
    [
        ("0::/", VERSION_2, "/", {"cpu.max": "max 100000"}, 16),
        ("0::/", VERSION_2, "/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", VERSION_2, "/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", VERSION_2, "/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/farm/job", VERSION_2, "/", {"farm/cpu.max": "400000 100000", "farm/job/cpu.max": "max 100000"}, 4),
        ("0::/farm/job", VERSION_2, "/", {"farm/cpu.max": "400000 100000", "farm/job/cpu.max": "100000 50000"}, 2),
        ("0::/docker/a/job", VERSION_2, "/docker/a", {"cpu.max": "800000 100000", "job/cpu.max": "5 1"}, 5),
        ("4:cpu,cpuacct:/a/b", VERSION_1, "/", {"a/cpu.cfs_quota_us": "600000", "a/cpu.cfs_period_us": "100000"}, 6),
        ("4:cpu,cpuacct:/", VERSION_1, "/", {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_the_tightest_quota_counts(machine, group, mount_line, root, files, expected):
    machine(group, mount_line, root, files)
    assert cores.allowed_cores() == expected


@pytest.mark.parametrize(("threads", "expected"), [(None, 16), (3, 3), (100, 16)])
def test_threads_is_a_limit_and_so_are_the_cores(machine, threads, expected):
    with Denoiser(backend="cpu", threads=threads) as denoiser:
        assert f"{expected} threads" in denoiser.device_name
