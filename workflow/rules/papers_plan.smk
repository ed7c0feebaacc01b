# What the rules of papers.smk read and write.

from osetra.formats.config import unknown_name
from osetra.simulation.design import PAPER_REPLICATES

PAPERS = PLAN.settings["papers"]
DESIGN = {
    key: PAPERS[key] for key in ("seed", "variants", "samples", "window", "population_size", "recombination_rate")
}
FIGURES = {
    "hormozdiari2017": "figure1 figure2 figure3 figure4 figure5 figureS1 figureS2_S11 figureS12 figureS13 tableS1 tableS2",
    "zou2019": "figure2 figure3 figureS1 figureS6 tableS1_S2 tableS3_S4",
    "limits": "strong_signal reference_panel top_50 allele_coding set_rule ridge",
}


def preference(row):
    return "samples" in row, "expression" not in row, row["genotypes"], row.get("samples", "")


def panel_dataset():
    """The one named, or else the one likeliest to have all samples and regions of its genotypes in the store."""
    keys = {row["dataset"]: key for key, row in PLAN.datasets.items() if "genotypes" in row}
    if "dataset" not in PAPERS:
        return min(keys.values(), key=lambda key: preference(PLAN.datasets[key]), default=None)
    if str(PAPERS["dataset"]) not in keys:
        cause = unknown_name(str(PAPERS["dataset"]), list(keys), "dataset with genotypes ")
        refuse(f"{CONFIG_PATH}: papers.dataset: {cause}")
    return keys[str(PAPERS["dataset"])]


PANEL_DATASET = panel_dataset()


def panel_stores(wildcards):
    if PANEL_DATASET is None:
        refuse(f"{PLAN.settings['datasets']}: the simulations need a dataset with genotypes")
    return PLAN.stores(PANEL_DATASET)


def replicate_files(suites):
    """A file is named for its replicates, so a higher count keeps those that are done."""
    step, files = PAPERS["replicates_per_job"], []
    for suite in suites:
        count = PAPER_REPLICATES[suite] if PAPERS["replicates"] == "paper" else PAPERS["replicates"]
        count = int(PAPERS["replicates_of"].get(suite, count))
        files += [f"work/papers/{suite}/{done + 1}-{min(count, done + step)}.parquet" for done in range(0, count, step)]
    return files


def figure_files(part):
    stems = [f"results/papers/{part}/{name}" for name in FIGURES[part].split()]
    pictures = [report(f"{stem}.png", caption="../report/simulated.rst", category=part) for stem in stems]
    return pictures + [f"{stem}.{kind}" for stem in stems for kind in ("pdf", "tsv")]
