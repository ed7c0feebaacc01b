"""Tell a live run from a killed one. Snakemake's lock is a file, which outlives a kill; the kernel's does not."""

import fcntl
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO


@cache
def _lock_file(folder: Path) -> IO[str]:
    """Stays open, and so keeps its lock, until this process ends."""
    (folder / ".snakemake").mkdir(exist_ok=True)
    return (folder / ".snakemake/osetra.alive").open("a+")


def mark_alive(folder: Path = Path()) -> None:
    """Every process that reads the Snakefile calls this, cluster jobs included."""
    with suppress(OSError):  # a file system without locks, where no run is ever taken for dead
        fcntl.flock(_lock_file(folder), fcntl.LOCK_SH)


def clear_dead_run(folder: Path) -> None:
    """If no run is alive in this project, remove the lock and the half-written files that a killed one left."""
    with suppress(OSError):
        fcntl.flock(_lock_file(folder), fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder / ".snakemake/locks", ignore_errors=True)
        for part in ("work", "results", "individual"):
            for partial in (folder / part).rglob(".*.partial.*"):
                partial.unlink()
    mark_alive(folder)
