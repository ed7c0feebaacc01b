"""Which genes count as eGenes, and where their windows lie, with trans rows and with an annotation."""

import numpy as np
import pandas as pd
import pytest

from osetra.formats.tables import read_parquet
from osetra.stages.loci import selected
from summary_support import DF, N, as_gtex, as_ssf, columns_for, harmonised, qtl
from support import example_panel

TSS = {f"ENSG{i}": 38_400_000 + 900_000 * i for i in range(5)}
PANEL = example_panel().take(slice(0, None, 20))


def without_distances(table):
    return as_ssf(table).assign(gene_id=table.gene)


def pairs(reach=1_000_000):
    """Each gene's variants within `reach`, with a lead 30 kb after its TSS."""
    rng, tables = np.random.default_rng(0), []
    for gene, tss in TSS.items():
        t = rng.uniform(-2, 2, len(PANEL.sites))
        t[PANEL.sites.pos.searchsorted(tss + 30_000)] = 8
        tables.append(columns_for(PANEL, t, N, DF).assign(gene=f"{gene}.7")[(PANEL.sites.pos - tss).abs() <= reach])
    return pd.concat(tables, ignore_index=True)


def with_trans(table, chrom, shift, rows=3):
    trans = table[table.gene == table.gene.iloc[0]].iloc[:rows]
    trans = trans.assign(
        chrom=chrom, pos=trans.pos + shift, variant="trans" + trans.variant, beta=25 * trans.se, p=np.nan
    )
    return pd.concat([table, trans], ignore_index=True)


def annotation(folder, places):
    """Genes of 5 kb, on either strand in turn."""
    lines = []
    for number, (gene, tss) in enumerate(places.items()):
        start, end, strand = (tss - 5000, tss, "-") if number % 2 else (tss, tss + 5000, "+")
        lines.append(f'chr22\tx\tgene\t{start}\t{end}\t.\t{strand}\t.\tgene_id "{gene}.2";\n')
    (path := folder / "genes.gtf").write_text("".join(lines))
    return str(path)


def chosen(result):
    return set(selected(read_parquet(result.folder / "loci.parquet"))["locus"].to_pylist())


@pytest.mark.parametrize("lack", ["chromosome", "variants", "ids"])
def test_an_egene_that_the_panel_lacks_is_counted_and_other_genes_are_not(tmp_path, lack):
    table = qtl().query("gene != 'TWO'")
    change = {"chromosome": ("chr22_", "chrX_"), "variants": ("_3", "_1"), "ids": ("chr22_", "id")}[lack]
    lost = table.assign(gene="lost_" + table.gene, spelt=table.spelt.str.replace(*change))
    blank = table.query("gene == 'ONE'").assign(gene="BLANK", beta=np.nan, p=np.nan)
    result = harmonised(tmp_path, as_gtex(pd.concat([table, lost, blank])), sample_size=N, in_sample_ld=True)
    assert chosen(result) == {"ONE", "lost_ONE"}
    assert result.loci.status["lost_ONE"] == ("no_variants" if lack == "variants" else "no_genotypes")
    assert result.loci.lead_z["lost_ONE"] == pytest.approx(result.loci.lead_z["ONE"])


def test_a_gene_whose_rows_are_all_left_out_has_a_row(tmp_path):
    table = as_gtex(qtl().query("gene == 'ONE'")).assign(test="ADD")
    others = [table.assign(gene_id="FAR", tss_distance=5_000_000), table.assign(gene_id="DOMINANT", test="DOM")]
    result = harmonised(tmp_path, pd.concat([table, *others]))
    assert result.loci.status.to_dict() == {"ONE": "ok", "FAR": "no_variants", "DOMINANT": "no_variants"}
    assert chosen(result) == {"ONE"}


@pytest.mark.parametrize(("chrom", "shift"), [("5", 0), ("22", -9_000_000), ("22", 3_300_000)])
def test_trans_rows_do_not_move_a_gene(tmp_path, chrom, shift):
    expected = harmonised(tmp_path / "cis", without_distances(pairs()), PANEL).loci
    table = with_trans(pairs(), chrom, shift).sample(frac=1, random_state=0)
    result = harmonised(tmp_path / "trans", without_distances(table), PANEL)
    pd.testing.assert_frame_equal(result.loci, expected)
    assert result.ledger["rows", "outside_loci"] == 3


def test_a_trans_row_makes_no_egene(tmp_path):
    table = with_trans(qtl().query("gene == 'NONE'"), "5", 0)
    assert harmonised(tmp_path, without_distances(table)).loci.status.item() == "not_egene"


@pytest.mark.parametrize(("window", "by_id"), [(1_000_000, False), (200_000, False), (200_000, True)])
def test_an_annotation_gives_what_distances_give(tmp_path, window, by_id):
    table, settings = pairs(), {"window": window}
    distances = without_distances(table).assign(tss_distance=table.pos - table.gene.str[:-2].map(TSS))
    expected = harmonised(tmp_path / "distances", distances, PANEL, settings=settings).loci
    table = without_distances(with_trans(table, "5", 0))
    table = table.drop(columns=["chromosome", "base_pair_location"] * by_id)[: len(table) - 3 * by_id]
    result = harmonised(tmp_path / "gtf", table, PANEL, settings=settings | {"gtf": annotation(tmp_path, TSS)})
    pd.testing.assert_frame_equal(result.loci.drop(columns="gtf_fate"), expected, check_like=True)
    assert result.loci.tss.tolist() == list(TSS.values()) and result.ledger["genes without a TSS", "tss_from_gtf"] == 5


@pytest.mark.parametrize("shift", [60_000, -400_000, 9_000_000])
@pytest.mark.parametrize(("window", "reach"), [(1_000_000, 1_000_000), (200_000, 1_000_000), (1_000_000, 300_000)])
def test_an_annotation_of_another_build_moves_nothing(tmp_path, shift, window, reach):
    table, gtf = without_distances(pairs(reach)), annotation(tmp_path, {g: tss + shift for g, tss in TSS.items()})
    expected = harmonised(tmp_path / "plain", table, PANEL, settings={"window": window}).loci
    result = harmonised(tmp_path / "gtf", table, PANEL, settings={"window": window, "gtf": gtf})
    pd.testing.assert_frame_equal(result.loci.drop(columns="gtf_fate"), expected)
    assert result.ledger["genes without a TSS", "gtf_disagrees"] == 5


def test_single_genes_may_be_misplaced_or_missing(tmp_path):
    places = {gene: tss + 400_000 * (gene == "ENSG2") for gene, tss in TSS.items() if gene != "ENSG4"}
    loci = harmonised(tmp_path, without_distances(pairs()), PANEL, settings={"gtf": annotation(tmp_path, places)}).loci
    assert loci.gtf_fate.tolist() == ["tss_from_gtf"] * 2 + ["gtf_disagrees", "tss_from_gtf", "not_in_gtf"]
    assert loci.tss.isna().tolist() == [False, False, True, False, True]


@pytest.mark.parametrize(("shift", "fate"), [(0, "tss_from_gtf"), (900_000, "gtf_disagrees")])
def test_an_extract_takes_a_tss_that_loses_it_no_row(tmp_path, shift, fate):
    table = qtl().assign(gene=lambda table: table.gene.map({"ONE": "ENSG0", "TWO": "ENSG1", "NONE": "ENSG2"}))
    gtf = annotation(tmp_path, dict.fromkeys(table.gene, table.tss[0] + shift))
    loci = harmonised(tmp_path, without_distances(table), settings={"gtf": gtf}).loci
    assert set(loci.gtf_fate) == {fate} and loci.n_window["ENSG0"] == 300


@pytest.mark.parametrize(("shift", "fate"), [(0, "tss_from_gtf"), (400_000, "gtf_disagrees")])
def test_genes_tested_against_whole_chromosomes_are_checked_by_their_leads(tmp_path, shift, fate):
    table, pos = pairs(), np.arange(1, 50_000_000, 400_000)
    far = table.iloc[[0] * len(pos)].assign(pos=pos, variant="far", beta=0.0, p=1.0)
    table = pd.concat(
        [table, *(far.assign(gene=f"{g}.7", chrom=c) for g in TSS for c in ("1", "22"))], ignore_index=True
    )
    gtf = annotation(tmp_path, {gene: tss + shift for gene, tss in TSS.items()})
    loci = harmonised(tmp_path, without_distances(table), PANEL, settings={"gtf": gtf}).loci
    assert set(loci.gtf_fate) == {fate} and set(loci.status) == {"ok"}
