# Which datasets have summary statistics, and what their rules are given.

SUMMARY_DATASETS = [key for key, row in PLAN.datasets.items() if "summary_statistics" in row]
TAKE_GTF = set(filter(PLAN.takes_gtf, SUMMARY_DATASETS))
STATISTICS_COLUMNS = ["summary_statistics", "in_sample_ld", "loci", "chain"]

if SUMMARY_DATASETS:
    TARGETS.append("results/harmonisation.tsv")


def tss_annotation(wildcards):
    return [PLAN.settings["gtf"]] if wildcards.dataset in TAKE_GTF else []


def statistics_job(settings, columns):
    return lambda w: loci_job(settings + ["gtf"] * (w.dataset in TAKE_GTF), columns, statistics=True)(w)
