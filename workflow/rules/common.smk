# The checked plan, and what the rules share.

import re
import sys

from snakemake.utils import update_config

from osetra.bundled import put_on_path
from osetra.errors import ERROR_PREFIX, InputError
from osetra.formats.config import CONFIG_PATH, read_config
from osetra.stages.liveness import mark_alive
from osetra.stages.plan import MODEL_SETTINGS, Plan, file_stamp

mark_alive()
put_on_path()


def refuse(cause):
    """One line, where Snakemake would print a traceback."""
    print(f"{ERROR_PREFIX}{cause}", file=sys.stderr)
    sys.exit(2)


try:
    # What --config, --configfile or an importing workflow gave takes precedence.
    settings = read_config(CONFIG_PATH) if CONFIG_PATH.exists() else {}
    update_config(settings, config)
    PLAN = Plan(settings)
except InputError as error:
    refuse(error)


wildcard_constraints:
    dataset=r"[\w-]+",
    store=r"[\w-]+",
    batch=r"\d+",


def having(column):
    """A wildcard constraint: the datasets that have this column."""
    return "|".join(re.escape(key) for key, row in PLAN.datasets.items() if column in row) or "(?!)"


def job(settings, columns=(), **more):
    """The `job` parameter of a rule that runs for one dataset."""
    return lambda wildcards: PLAN.job(wildcards.dataset, settings, list(columns), **more)


def sheet_files(*columns):
    return lambda wildcards: PLAN.files(wildcards.dataset, *columns)


def stores(wildcards):
    return PLAN.stores(wildcards.dataset)


def study(wildcards):
    """What `studies.open_batch` reads."""
    name = "traits.npz" if "expression" in PLAN.datasets[wildcards.dataset] else "statistics.parquet"
    return f"work/{wildcards.dataset}/{name}"


def all_batches(pattern):
    return [pattern.format(dataset=key, batch=batch) for key in PLAN.datasets for batch in range(PLAN.n_batches(key))]


def store_job(wildcards):
    source, stamp = PLAN.genotype_files[wildcards.store], file_stamp(PLAN.store_inputs(wildcards.store))
    pilot = ["region"] + ["window"] * ("region" in PLAN.settings)
    return PLAN.job(None, ["use_dosages", *pilot], genotypes=source, genotype_stamp=stamp)


def loci_job(settings, columns, statistics=False):
    """As `job`, for a rule that chooses a dataset's loci and puts them in batches."""
    settings = [*settings, "egene_p", "genes", "region"]

    def parameter(wildcards):
        more = {"statistics": PLAN.statistics(wildcards.dataset)} if statistics else {}
        batches = PLAN.n_batches(wildcards.dataset)
        return PLAN.job(wildcards.dataset, settings, [*columns, "egenes"], batches=batches, **more)

    return parameter
