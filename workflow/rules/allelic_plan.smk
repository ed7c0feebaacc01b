# Which datasets have allele counts or other tools' joint statistics, and what is made of them.

from osetra.stages.allelic.plan import allelic_settings

try:
    ALLELIC = allelic_settings(PLAN)
except InputError as error:
    refuse(error)

COUNTED = [key for key, row in PLAN.datasets.items() if "allele_counts" in row]
TESTED = [key for key, row in PLAN.datasets.items() if "joint_statistics" in row]
COMPARED = [key for key in PLAN.datasets if key in COUNTED + TESTED]
ALLELIC_PATHS = {
    name: f"results/allelic/{name}.tsv"
    for name in ("summary", "ratios", "concordance", "tss", "chromatin", "comparisons")
}
ALLELIC_TABLES = ALLELIC_PATHS if COMPARED else {}
COLOCALISATION = ["results/colocalisation.tsv"] if ALLELIC["colocalise"] else []

TARGETS.extend([*ALLELIC_TABLES.values(), *COLOCALISATION, *(f"individual/{key}.aim_calls.tsv" for key in COUNTED)])
MORE_LEDGERS.extend((key, f"work/{key}/{name}.parquet") for key in COUNTED for name in ("count_ledger", "aim"))
MORE_LEDGERS.extend((key, f"work/{key}/joint_statistics.parquet") for key in TESTED)


def allelic(*names):
    return {name: ALLELIC[name] for name in names}


def allelic_file(name, keys):
    """An input that only these datasets have."""
    return lambda wildcards: [f"work/{wildcards.dataset}/{name}.parquet"] * (wildcards.dataset in keys)


def batch_files(keys, *tables):
    return [f"work/{k}/batches/{b}.{table}.parquet" for k in keys for b in range(PLAN.n_batches(k)) for table in tables]


def tables_job(wildcards):
    columns = ("dataset", "allele_counts", "chromatin")
    rows = [{c: PLAN.datasets[k][c] for c in columns if c in PLAN.datasets[k]} for k in COMPARED]
    datasets = [row | {"batches": PLAN.n_batches(key)} for key, row in zip(COMPARED, rows)]
    return PLAN.job(None, [], datasets=datasets, **allelic("evidence"))


def builds_job(wildcards):
    rows = [PLAN.datasets[key] for key in (wildcards.first, wildcards.second)]
    return PLAN.job(
        None, [], datasets=[{c: row[c] for c in ("dataset", "genotypes", "ld") if c in row} for row in rows]
    )


def finemap_job(wildcards):
    more = allelic("evidence", "meta_variants", "meta_gamma") if wildcards.dataset in COMPARED else {}
    return job([*MODEL_SETTINGS, "top_variants", "ah_threshold", "min_pip"], ["priors"], **more)(wildcards)
