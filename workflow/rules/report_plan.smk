# What the rules of report.smk read and write.

from types import SimpleNamespace

from osetra.stages.report.plan import gene_list_files, sources

try:
    GENE_LISTS = gene_list_files(PLAN)
except InputError as error:
    refuse(error)

REPORT = PLAN.settings["report"]
STUDIES = {key: study(SimpleNamespace(dataset=key)) for key in PLAN.datasets}
# What stages.results.Results reads beside the digest. The views of loci need `windows`.
RESULTS = {
    "loci": "results/loci.parquet",
    "variants": "results/variants.parquet",
    "tables": list(ALLELIC_TABLES.values()),
    "windows": sorted({*STUDIES.values(), *(store for key in PLAN.datasets for store in PLAN.stores(key))}),
}


def across_table(name):
    return report(f"results/across/{name}.tsv", caption=f"../report/{name}.rst", category="Across datasets")


def data_figures(paper, figures, tables):
    """Only the pictures go into `snakemake --report`."""
    folder = f"results/papers/{paper}"
    caption = f"../report/{paper}_data.rst"
    pictures = [report(f"{folder}/{name}.png", caption=caption, category=paper) for name in figures]
    files = [f"{name}.{kind}" for name in figures for kind in ("pdf", "tsv")] + [f"{name}.tsv" for name in tables]
    return pictures + [f"{folder}/{name}" for name in files]
