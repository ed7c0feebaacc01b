# Which datasets of summary statistics take their TSS from the annotation.

from functools import cache
from pathlib import Path


@cache
def takes_gtf(key):
    """Only genes without distances need it, so a new annotation reruns no other dataset."""
    if "gtf" not in PLAN.settings:
        return False
    from osetra.formats.sumstats.columns import StatisticsFile

    try:
        first = StatisticsFile(Path(PLAN.files(key, "summary_statistics")[0]), PLAN.statistics(key)["columns"])
    except InputError:  # which `ingest` will report
        return False
    return "gene" in first.layout.places and "distance" not in first.layout.places


def tss_annotation(wildcards):
    return [PLAN.settings["gtf"]] if takes_gtf(wildcards.dataset) else []


def statistics_job(settings, columns):
    return lambda w: loci_job(settings + ["gtf"] * takes_gtf(w.dataset), columns, statistics=True)(w)
