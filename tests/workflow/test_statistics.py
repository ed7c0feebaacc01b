"""Statistics that real association tools wrote, through the whole workflow, against the run from expression."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pysam
import pytest

from summary_support import as_ssf, gwas, harmonised, qtl, save, small_panel
from support import Panel, osetra, plant, run_project, write_expression, write_project, write_vcf

GENES = {"ONE": ([150], 0.3), "TWO": ([40, 250], 0.15)}


def call(folder, command):
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not all(map(shutil.which, ["QTLtools", "fastQTL", "plink2"])):
        pytest.skip("QTLtools, fastQTL or plink2 is not installed")
    folder, rng, panel = tmp_path_factory.mktemp("tools"), np.random.default_rng(1), small_panel()
    tss = panel.sites.pos[100]
    covariates = pd.DataFrame(rng.standard_normal((30, 358)), [f"PC{i}" for i in range(30)], panel.samples)
    covariates.to_csv(folder / "covariates.txt", sep="\t", index_label="id")
    traits = {gene: plant(rng, panel.genotypes, *truth) + 0.3 * covariates.iloc[0] for gene, truth in GENES.items()}
    bed = write_expression(folder / "four.bed", panel.samples, {gene: ("chr22", tss, y) for gene, y in traits.items()})
    six = pd.read_csv(bed, sep="\t")
    six = pd.concat(
        [six.iloc[:, :4], pd.DataFrame({"gid": list(GENES), "strand": ["+", "-"]}), six.iloc[:, 4:]], axis=1
    )
    for path in (bed, save(folder / "six.bed", six), write_vcf(folder / "panel.vcf", panel)):
        pysam.tabix_index(str(path), preset=path.suffix[1:])
    pd.DataFrame(traits).to_csv(folder / "traits.txt", sep="\t", index_label="#IID")
    covariates.T.to_csv(folder / "by_sample.txt", sep="\t", index_label="#IID")

    shared = "--vcf panel.vcf.gz --cov covariates.txt"
    call(folder, f"QTLtools cis {shared} --bed six.bed.gz --nominal 1 --out QTLtools.txt")
    call(folder, f"fastQTL {shared} --bed four.bed.gz --region chr22:1-50000000 --out FastQTL.txt.gz")
    call(folder, "plink2 --vcf panel.vcf.gz --make-bed --out panel")
    call(folder, "plink2 --vcf panel.vcf.gz --pheno traits.txt --covar by_sample.txt --glm --out plink2")
    (folder / "loci.bed").write_text("22\t1\t50000000\tTWO\n")
    own = {"genotypes": "panel.bed", "covariates": "covariates.txt"}
    datasets = [
        {"dataset": "expression", "expression": "four.bed.gz", **own},
        {"dataset": "QTLtools", "summary_statistics": "QTLtools.txt", "in_sample_ld": True, **own},
        {"dataset": "FastQTL", "summary_statistics": "FastQTL.txt.gz", "in_sample_ld": True, **own},
        {
            "dataset": "plink2 {x}",
            "summary_statistics": "plink2.TWO.glm.linear",
            "in_sample_ld": True,
            **own,
            "loci": "loci.bed",
        },
    ]
    return folder, *run_project(write_project(folder, datasets, min_pip=0), "all", "ld", "--cores", "1")


@pytest.mark.parametrize("tool", ["QTLtools", "FastQTL", "plink2 {x}"])
def test_real_tools_give_what_expression_gives(project, tool):
    _, loci, variants = project
    loci, variants = loci.set_index(["dataset", "locus"]), variants.set_index(["dataset", "locus", "variant"])
    found, expected = variants.loc[tool], variants.loc["expression"]
    assert len(found) == 300 * len(loci.loc[tool]) > 0
    np.testing.assert_allclose(found.z, expected.z[found.index], atol=2e-3)
    np.testing.assert_allclose(found.pip, expected.pip[found.index], atol=0.01)
    for gene, locus in loci.loc[tool].iterrows():
        assert locus.ah == (gene == "TWO") and locus.lead_variant == loci.lead_variant["expression", gene]
        assert locus.ah_probability == pytest.approx(loci.ah_probability["expression", gene], abs=0.01)


def test_flipped_variants_are_in_the_results(project):
    listing = pd.read_csv(project[0] / "results/harmonisation.tsv", sep="\t")
    major = small_panel().sites.variant[small_panel().genotypes.mean(axis=1) > 1]
    assert set(listing.fate) == {"swapped"} and set(listing.variant) == set(major)


def test_exported_ld_serves_as_precomputed_ld(project, tmp_path):
    folder, loci, _ = project
    exported = next((folder / "results/ld").glob("expression*"))
    result = harmonised(
        tmp_path, folder / "FastQTL.txt.gz", ld=exported, in_sample_ld=True, sample_size=358, n_covariates=30
    )
    expected = loci[loci.dataset == "expression"].set_index("locus").ah_probability
    np.testing.assert_allclose(result.finemap()[0].ah_probability[expected.index], expected, atol=0.01)


def test_precomputed_ld_needs_no_genotypes(tmp_path):
    panel = small_panel()
    np.save(tmp_path / "block.npy", np.corrcoef(panel.genotypes))
    save(tmp_path / "block.alleles", panel.sites)
    save(tmp_path / "gwas.tsv", as_ssf(gwas(causal=(60, 240))))
    save(tmp_path / "null.tsv", as_ssf(gwas(z=0)))
    datasets = [
        {"dataset": name, "summary_statistics": f"{name}.tsv", "ld": "block.npy", "ld_samples": 358}
        for name in ("gwas", "null")
    ]
    loci, _ = run_project(write_project(tmp_path, datasets), "--cores", "1")
    assert list(loci.ah) == [True]
    assert list(pd.read_csv(tmp_path / "results/datasets.tsv", sep="\t").loci) == [1, 0]


def test_what_the_panel_lacks_or_the_annotation_misplaces_is_reported(tmp_path):
    table, genes, panel = gwas(), qtl().query("gene == 'ONE'"), small_panel()
    save(tmp_path / "gwas.tsv", as_ssf(pd.concat([table, table.assign(chrom="X", variant="x" + table.variant)])))
    save(tmp_path / "pairs.tsv", as_ssf(genes).assign(gene_id="ONE"))
    (tmp_path / "genes.gtf").write_text('chr22\tx\tgene\t9000\t9900\t.\t+\t.\tgene_id "ONE";\n')
    write_vcf(tmp_path / "panel.vcf", panel)
    datasets = [{"dataset": d, "summary_statistics": f"{d}.tsv", "genotypes": "panel.vcf"} for d in ("gwas", "pairs")]
    settings = {"gtf": "genes.gtf", "allelic": {"colocalise": [["gwas", "pairs"]]}}
    loci, _ = run_project(write_project(tmp_path, datasets, **settings), "--cores", "1")
    assert list(loci.status) == ["ok", "no_genotypes", "ok"] and loci.lead_z[1] == pytest.approx(loci.lead_z[0])
    assert list(pd.read_csv(tmp_path / "results/datasets.tsv", sep="\t").egenes) == [2, 1]
    page = (tmp_path / "results/report.html").read_text()
    assert "Loci without a call: 1," in page and loci.locus[1] in page and "puts them" in page

    moved = Panel(panel.samples, panel.sites.assign(pos=panel.sites.pos + 39_601), panel.haplotypes)
    save(tmp_path / "gwas.tsv", as_ssf(gwas(panel=moved)))
    datasets[0]["genotypes"] = write_vcf(tmp_path / "moved.vcf", moved)
    run = osetra("run", write_project(tmp_path, datasets, **settings), "--cores", "1")
    assert run.returncode and "different genome builds" in run.stderr
