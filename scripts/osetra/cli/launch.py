"""Start Snakemake, and turn its output into a progress bar and, if need be, one line of error."""

import os
import re
import subprocess
import sys
from collections import deque
from itertools import pairwise
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from osetra.errors import ERROR_PREFIX, InputError
from osetra.formats.config import CONFIG_PATH
from osetra.stages.liveness import clear_dead_run

_CORE_FLAGS = ("-c", "-j", "--cores", "--jobs", "--profile", "--executor")


def launch(snakefile: Path, folder: Path, flags: list[str]) -> bool:
    """True if the results are now up to date; False for a call, such as a dry run, that only prints something."""
    if not (folder / CONFIG_PATH).is_file():
        raise InputError(f"{folder / CONFIG_PATH}: no such file; `osetra init {folder}` writes one")
    flags = [
        str(snakefile.parent / "profiles" / flag) if (before, flag) == ("--profile", "slurm") else flag
        for before, flag in pairwise(["", *flags])
    ]
    command = [sys.executable, "-m", "snakemake", *flags, "--snakefile", str(snakefile), "--directory", str(folder)]
    command += ["--rerun-incomplete", "--show-failed-logs"]
    if not any(flag.partition("=")[0] in ("--scheduler", "--profile") for flag in flags):
        command += ["--scheduler", "greedy"]  # the other starts a solver for each job, while a core waits
    if not any(flag.startswith(_CORE_FLAGS) for flag in flags):
        command += ["--cores", str(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count())]

    clear_dead_run(folder)
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    output, finished, rule = deque[str](maxlen=100_000), False, ""
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task("Planning", total=None)
        for line in process.stderr or []:
            output.append(line)
            if started := re.match(r"(?:local)?rule (\w+):", line):
                progress.update(task, description=f"Running {started[1]}")
            elif ended := re.match(r"Finished jobid: \d+ \(Rule: (\w+)\)", line):
                rule = ended[1]
            elif steps := re.match(r"(\d+) of (\d+) steps", line):
                progress.update(task, completed=int(steps[1]), total=int(steps[2]))
                finished = True
                if not console.is_terminal:
                    print(f"[{steps[1]}/{steps[2]}] {rule}", flush=True)
            finished |= line.startswith("Nothing to be done")

    if process.returncode:
        if cause := next((line for line in output if line.startswith(ERROR_PREFIX)), None):
            raise InputError(cause.removeprefix(ERROR_PREFIX).strip())
        if any("LockException" in line for line in output):
            raise InputError(f"{folder}: another run is still going on here; wait for it, or stop it")
        sys.stderr.writelines(list(output)[-60:])
        sys.exit(process.returncode)
    if not finished:
        sys.stderr.writelines(output)
    return finished
