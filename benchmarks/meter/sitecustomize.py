"""With this folder on PYTHONPATH, each Python process adds a line to $OSETRA_METER: what it was and what it cost.

Its stack is sampled to tell the statistics (osetra/model) from start-up, parsing and all other plumbing.
"""

import atexit
import json
import os
import signal
import sys
import time
from pathlib import Path

cost = {"cpu": 0.0, "model": 0.0}


def sample(_, frame):
    """A signal waits for a compiled call to return, so a sample stands for all the time since the last."""
    now, file = time.process_time(), ""
    while frame and not any(part in file for part in ("/osetra/", "importlib", "numba/core/dispatcher")):
        frame, file = frame.f_back, frame.f_code.co_filename
    cost["model"] += (now - cost["cpu"]) * ("/osetra/model/" in file)
    cost["cpu"] = now


@atexit.register
def record():
    signal.setitimer(signal.ITIMER_PROF, 0)
    words = sys.orig_argv
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    stage = words[words.index("stage") + 1] if "stage" in words else "Snakemake"
    line = cost | {"stage": stage, "cpu": time.process_time(), "peak_mb": int(peak.split()[1]) / 1024}
    with Path(os.environ["OSETRA_METER"]).open("a") as out:
        out.write(json.dumps(line) + "\n")


signal.signal(signal.SIGPROF, sample)
signal.siginterrupt(signal.SIGPROF, False)
signal.setitimer(signal.ITIMER_PROF, 0.02, 0.02)
