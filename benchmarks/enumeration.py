"""Exact enumeration of 50 variants with up to 6 causal, on real eGenes, beside CAVIAR if it is on PATH."""

from common import egenes, seconds

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import osetra
from osetra.formats.caviar import ld_text, z_text

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--peer-loci", type=int, default=1, help="CAVIAR takes minutes for each")
options = parser.parse_args()

loci = []
for gene, t, vectors in egenes():
    top = np.sort(np.argsort(-np.abs(t))[:50])
    loci.append((gene, t[top], np.corrcoef(vectors[top]).round(7)))


def ours(z, ld):
    result = osetra.finemap(z, ld, preset="paper", gamma=0.01, ridge=0.01)
    return result.pip, result.causal_set


ours(*loci[0][1:])
times = np.array([seconds(lambda locus=locus: ours(*locus[1:]), 2) for locus in loci])
print(f"Osetra, {len(loci)} eGenes: mean {1e3 * times.mean():.1f} ms, slowest {1e3 * times.max():.1f} ms")
distinct = [seconds(lambda z=z, ld=ld: ours(z + 1e-4 * np.arange(50), ld), 2) for _, z, ld in loci[::10]]
print(f"With statistics that all differ, so that no proxies are summed as one: mean {1e3 * np.mean(distinct):.1f} ms")

with tempfile.TemporaryDirectory() as folder:
    files = ["-z", f"{folder}/z", "-l", f"{folder}/ld", "-o", f"{folder}/out"]
    for place, index in enumerate(np.random.default_rng(0).permutation(len(loci))[: max(1, options.peer_loci)]):
        gene, z, ld = loci[index]
        Path(folder, "z").write_text(z_text([f"v{i}" for i in range(50)], z))
        # With the ridge in the matrix, CAVIAR adds none of its own and both solve the same problem.
        Path(folder, "ld").write_text(ld_text(ld + 0.01 * np.eye(50)))
        if place == 0:
            command = [sys.executable, "-m", "osetra", "caviar", *files]
            whole = seconds(lambda command=command: subprocess.run(command, check=True, capture_output=True), 5)
            print(f"osetra caviar, the whole process with -c 2: {whole:.2f} s")
        if shutil.which("CAVIAR") and options.peer_loci:
            command = ["CAVIAR", *files, "-c", "6"]
            theirs = seconds(lambda command=command: subprocess.run(command, check=True, capture_output=True))
            gap = np.abs(np.loadtxt(f"{folder}/out_post", usecols=2, skiprows=1) - ours(z, ld)[0]).max()
            print(f"{gene}: CAVIAR {theirs:.0f} s, Osetra {1e3 * times[index]:.1f} ms", end=", ")
            print(f"{theirs / times[index]:,.0f}×; PIPs within {gap:.0e}")
            print(f"{theirs / times.mean():,.0f}× the mean, and {theirs / np.mean(distinct):,.0f}× without proxies")
