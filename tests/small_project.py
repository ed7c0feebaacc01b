"""A project that runs in a few seconds, for tests of the workflow itself."""

import re

import numpy as np

from support import example_panel, osetra, plant, write_expression, write_project, write_vcf

PANEL = example_panel().take(np.arange(0, 2400, 4))


def tissue(folder, name):
    rng = np.random.default_rng(list(name.encode()))
    genes = {f"g{i}": ("22", int(PANEL.sites.pos[300]), plant(rng, PANEL.genotypes, [50 * i], 0.3)) for i in range(4)}
    write_expression(folder / f"{name}.bed", PANEL.samples, genes)
    return {"dataset": name, "genotypes": "g.vcf", "expression": f"{name}.bed"}


def new_project(folder):
    folder.mkdir(exist_ok=True)
    write_vcf(folder / "g.vcf", PANEL)
    return write_project(folder, [tissue(folder, "liver")])


def finish(folder, *flags):
    """The rules of the jobs that a run needed."""
    run = osetra("run", folder, *flags)
    assert run.returncode == 0, run.stderr
    return re.findall(r"\[\d+/\d+\] (\w+)", run.stdout)
