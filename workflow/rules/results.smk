LEDGERS = [(key, f"work/{key}/loci.parquet") for key in PLAN.datasets] + MORE_LEDGERS
TARGETS.extend(f"results/{name}.parquet" for name in ("loci", "variants", "credible_sets"))
TARGETS.extend(f"results/{name}.tsv" for name in ("loci", "variants", "credible_sets", "datasets", "ledger"))
TARGETS.append("results/run.json")


rule summarise:
    """Gather the loci, summarise each dataset, and account for everything that was left out."""
    input:
        scans=[path for _, path in LEDGERS],
        parts=all_batches("work/{dataset}/batches/{batch}.loci.parquet"),
    output:
        parquet="results/loci.parquet",
        tsv="results/loci.tsv",
        datasets="results/datasets.tsv",
        ledger="results/ledger.tsv",
        about="results/run.json",
    log:
        "work/logs/summarise.log",
    conda:
        "../../envs/osetra.yaml"
    params:
        job=lambda _: PLAN.job(
            None,
            [],
            names=[PLAN.datasets[key]["dataset"] for key, _ in LEDGERS],
            batches=[*map(PLAN.n_batches, PLAN.datasets)],
            recorded=PLAN.settings,
        ),
    shell:
        "osetra stage summarise --job {params.job:q} --scans {input.scans:q} --parts {input.parts:q}"
        " --parquet {output.parquet:q} --tsv {output.tsv:q} --datasets {output.datasets:q}"
        " --ledger {output.ledger:q} --about {output.about:q} 2> {log:q}"


rule concatenate:
    """Gather the variants, or the credible sets, of all batches."""
    input:
        all_batches("work/{dataset}/batches/{batch}.{{table}}.parquet"),
    output:
        "results/{table,variants|credible_sets}.{form,parquet|tsv}",
    log:
        "work/logs/{table}.{form}.log",
    conda:
        "../../envs/osetra.yaml"
    params:
        job=lambda _: PLAN.job(None, list(PLAN.settings)),
    shell:
        "osetra stage concatenate --job {params.job:q} --parts {input:q} --table {output:q} 2> {log:q}"


rule export_ld:
    """Write the z, alleles and LD of each locus of one batch."""
    input:
        stores=stores,
        study=study,
        loci="work/{dataset}/loci.parquet",
    output:
        folder=directory("results/ld/{dataset}/{batch}"),
        index="work/{dataset}/batches/{batch}.ld.parquet",
    log:
        "work/logs/export_ld/{dataset}.{batch}.log",
    conda:
        "../../envs/osetra.yaml"
    params:
        job=job(["top_variants", "export_variants"]),
    shell:
        "osetra stage export_ld --job {params.job:q} --stores {input.stores:q} --study {input.study:q}"
        " --loci {input.loci:q} --batch {wildcards.batch} --folder {output.folder:q} --index {output.index:q} 2> {log:q}"


rule ld:
    """Export every locus for CAVIAR or susieR, with an index of the files."""
    input:
        all_batches("work/{dataset}/batches/{batch}.ld.parquet"),
    output:
        "results/ld/index.tsv",
    log:
        "work/logs/ld.log",
    conda:
        "../../envs/osetra.yaml"
    params:
        job=PLAN.job(None, []),
    shell:
        "osetra stage concatenate --job {params.job:q} --parts {input:q} --table {output:q} 2> {log:q}"
