"""How many threads work. The cgroup files are copies, in a folder of the test's own."""

import math
import os

import cv2
import pytest

from keras_mdf import MDFError
from keras_mdf.stage.__main__ import main as mdf_stage
from keras_mdf.stage.runners import onnx_runner
from keras_mdf.stage.support import parallel
from tests.makers import ROOT, run, write_blocks

BUNDLE = ROOT / "tests/stored/onnx-1"
PERIOD = {"cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "100000 50000"}, 2),
        ("0::/a:b", {"a:b/cpu.max": "50000 100000", "c/cpu.max": "1000 100000"}, 0.5),
        ("4:cpu,cpuacct:/docker/1f\n0::/", {"cpu/cpu.cfs_quota_us": "300000", **PERIOD}, 3),
        ("3:cpuset:/\n1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", **PERIOD}, math.inf),
        ("1:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "200", "cpu/a/cpu.cfs_period_us": "100"}, 2),
    ],
)
def test_the_quota_is_the_tightest_of_the_processs_groups(tmp_path, groups, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert parallel.cpu_quota(tmp_path) == quota


def test_a_system_without_cgroups_has_no_quota(tmp_path):
    assert parallel.cpu_quota(tmp_path) == math.inf


@pytest.mark.parametrize(("quota", "cores"), [(0.2, 1), (1.5, 2), (100, 64), (math.inf, 64)])
def test_cores_follow_the_quota(monkeypatch, quota, cores):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(parallel, "cpu_quota", lambda: quota)
    assert parallel.cores() == cores


@pytest.mark.parametrize("command", ["predict", "mdf-stage", "beam"])
@pytest.mark.parametrize("threads", [1, 3])
def test_threads_sizes_every_pool_while_the_command_runs(tmp_path, monkeypatch, command, threads):
    pools, session, before = set(), onnx_runner._session, (parallel.cores(), cv2.getNumThreads())

    def watched(path, count, device):
        pools.add((count, parallel.cores(), cv2.getNumThreads()))
        return session(path, count, device)

    monkeypatch.setattr(onnx_runner, "_session", watched)
    arguments = write_blocks(tmp_path, 1) / "images", "--out", tmp_path / "o", "--threads", threads
    if command == "mdf-stage":
        with pytest.raises(SystemExit, match="0"):
            mdf_stage([*map(str, (BUNDLE, *arguments))])
    elif command == "beam":
        pytest.importorskip("apache_beam", reason="needs the `beam` extra")
        from keras_mdf.beam.predict import _worker_predictor

        _worker_predictor.cache_clear()
        run("predict", *arguments, "--model", BUNDLE, "--beam", "")
    else:
        run("predict", *arguments, "--model", BUNDLE)
    assert pools == {(threads, threads, min(threads, before[1]))}
    assert (parallel.cores(), cv2.getNumThreads()) == before


def test_no_threads_is_refused(tmp_path):
    with pytest.raises(MDFError, match="threads must be at least 1, not 0"):
        run("predict", "a.jpg", "--model", BUNDLE, "--out", tmp_path, "--threads", 0)
