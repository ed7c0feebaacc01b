"""Killed runs and full disks."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from small_project import finish, new_project
from support import osetra

TABLES = ("loci", "variants", "credible_sets", "datasets", "ledger")


def tables(folder):
    return [(folder / f"results/{name}.tsv").read_bytes() for name in TABLES]


def start(folder):
    command = [sys.executable, "-m", "osetra", "run", folder]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = new_project(tmp_path_factory.mktemp("undisturbed"))
    finish(folder)
    return tables(folder)


def test_the_same_command_finishes_a_killed_run(tmp_path, undisturbed):
    new_project(tmp_path)
    for delay in np.random.default_rng(0).uniform(0, 0.6, 3):
        with start(tmp_path) as run:
            run.stdout.readline()  # one more job has finished
            time.sleep(delay)
            os.killpg(run.pid, signal.SIGKILL)
    assert list((tmp_path / ".snakemake/locks").iterdir())
    finish(tmp_path)
    assert tables(tmp_path) == undisturbed and not list(tmp_path.rglob(".*.partial.*"))


def test_a_live_run_keeps_its_lock(tmp_path, undisturbed):
    with start(new_project(tmp_path)) as first:
        first.stdout.readline()
        os.killpg(first.pid, signal.SIGSTOP)
        second = osetra("run", tmp_path)
        os.killpg(first.pid, signal.SIGCONT)
        first.communicate()
    assert second.returncode == 2 and "another run" in second.stderr
    assert first.returncode == 0 and tables(tmp_path) == undisturbed


def test_the_same_command_finishes_after_the_disk_was_full(tmp_path, undisturbed):
    if (
        not shutil.which("mount")
        or subprocess.run(["mount", "-t", "tmpfs", "tmpfs", tmp_path], capture_output=True).returncode
    ):
        pytest.skip("needs the right to mount a small file system")
    try:
        new_project(tmp_path)
        for spare in (40_000, 120_000):
            size = shutil.disk_usage(tmp_path).used + spare
            subprocess.run(["mount", "-o", f"remount,size={size}", tmp_path], check=True)
            assert osetra("run", tmp_path).returncode != 0
        subprocess.run(["mount", "-o", "remount,size=100m", tmp_path], check=True)
        finish(tmp_path)
        assert tables(tmp_path) == undisturbed
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
