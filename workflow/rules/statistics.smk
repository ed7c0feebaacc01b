include: "statistics_plan.smk"


rule ingest:
    """Read summary statistics of any format, lift them over, and find the regions of their loci."""
    input:
        sheet_files("summary_statistics", "loci", "chain", "egenes"),
        PLAN.gene_files(),
        tss_annotation,
    output:
        spill=temp(directory("work/{dataset}/spill")),
        regions="work/{dataset}/regions.json",
    log:
        "work/logs/ingest/{dataset}.log",
    wildcard_constraints:
        dataset=having("summary_statistics"),
    conda:
        "../../envs/osetra.yaml"
    params:
        job=statistics_job(["window", "top_variants", "gamma"], STATISTICS_COLUMNS),
    shell:
        "osetra stage summary.ingest --job {params.job:q} --spill {output.spill:q} --regions {output.regions:q} 2> {log:q}"


rule harmonise:
    """Put the statistics of each locus on the alleles of the panel, and account for the variants that do not fit."""
    input:
        sheet_files("covariates", "samples"),
        lambda wildcards: PLAN.ld_inputs(wildcards.dataset),
        tss_annotation,
        spill="work/{dataset}/spill",
        stores=stores,
    output:
        loci="work/{dataset}/loci.parquet",
        study="work/{dataset}/statistics.parquet",
        cohort="work/{dataset}/cohort.npz",
        listing="work/{dataset}/harmonisation.parquet",
    log:
        "work/logs/harmonise/{dataset}.log",
    wildcard_constraints:
        dataset=having("summary_statistics"),
    priority: 1  # frees the spill, which is gigabytes a tissue, before more are written
    conda:
        "../../envs/osetra.yaml"
    params:
        job=statistics_job(
            ["window", "min_maf", "likelihood", "ridge"],
            [*STATISTICS_COLUMNS, "sample_size", "n_covariates", "covariates", "samples", "ld", "ld_samples"],
        ),
    shell:
        "osetra stage summary.harmonise --job {params.job:q} --spill {input.spill:q} --stores {input.stores:q}"
        " --loci {output.loci:q} --study {output.study:q} --cohort {output.cohort:q} --listing {output.listing:q}"
        " 2> {log:q}"


rule list_variants:
    """Gather the variants that were flipped or left out."""
    input:
        [f"work/{key}/harmonisation.parquet" for key in SUMMARY_DATASETS],
    output:
        "results/harmonisation.tsv",
    log:
        "work/logs/harmonisation.log",
    conda:
        "../../envs/osetra.yaml"
    params:
        job=PLAN.job(None, []),
    shell:
        "osetra stage concatenate --job {params.job:q} --parts {input:q} --table {output:q} 2> {log:q}"
