import gzip

import numpy as np
import pyarrow as pa
import pysam
import pytest

from osetra.errors import InputError
from osetra.formats import vcf
from osetra.formats.calls import FIRST_ALT, PHASED, SECOND_ALT, alt_counts
from osetra.formats.names import Region
from osetra.formats.store import Store, write_store
from support import EXAMPLE, example_panel, write_vcf

HEADER = (
    '##fileformat=VCFv4.2\n##contig=<ID=chr1>\n##contig=<ID=chrX>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\n"
)
DS = '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n#CHROM'
NAN = np.nan


def stored(path, tmp_path, regions=None, use_dosages=True):
    """The sites, ALT counts and calls that come back from a store."""
    write_store(tmp_path / "store", path, vcf.read_vcf(path, regions, use_dosages), regions)
    store = Store([tmp_path / "store"])
    parts = [part for chrom in store.chromosomes for part in store.parts(Region(chrom))]
    everyone = np.arange(len(store.samples))
    counts = np.vstack([alt_counts(store.genotypes(part, everyone)) for part in parts])
    calls = np.vstack([store.calls(part, everyone) for part in parts])
    return pa.concat_tables(map(store.sites, parts)).to_pandas(), counts, calls


def records(tmp_path, *lines, header=HEADER):
    rows = (line.split() for line in lines)
    (tmp_path / "in.vcf").write_text(header + "".join("\t".join([*f[:5], ".", ".", ".", *f[5:]]) + "\n" for f in rows))
    return tmp_path / "in.vcf"


def as_bcf(path, tmp_path):
    with (
        pysam.VariantFile(str(path)) as source,
        pysam.VariantFile(str(tmp_path / "in.bcf"), "wb", header=source.header) as out,
    ):
        for record in source:
            out.write(record)
    return tmp_path / "in.bcf"


def test_real_haplotypes_come_back_whole(tmp_path):
    sites, counts, calls = stored(EXAMPLE / "genotypes.vcf.gz", tmp_path)
    panel = example_panel()
    assert sites.variant.tolist() == panel.sites.variant.tolist() and set(sites.chrom) == {"22"}
    np.testing.assert_array_equal(counts, panel.genotypes)
    np.testing.assert_array_equal(np.stack([calls & FIRST_ALT > 0, calls & SECOND_ALT > 0], 2), panel.haplotypes)


@pytest.mark.parametrize("form", ["vcf", "crlf", "padded", "bcf"])
def test_missing_unphased_multiallelic_and_haploid_calls(tmp_path, form):
    path = records(
        tmp_path,
        "chr1 10 rs1 A G GT 0/1 ./. 1|0",
        "chr1 20 . a c,T GT:DP 1/2:5 2|2:. 0/0",
        "chr1 30 rs3 A G GT:DP ./1:1 .:1 1/1:1",
        "chrX 5 rs4 A G GT 1 0 0|1",
    )
    if form == "crlf":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    if form == "padded":
        path.write_text(path.read_text().replace("\n", " \t\n  \n").replace("1|0 \t", "1|0"))
        assert vcf.read_vcf(path).samples == ["a", "b", "c"]
    sites, counts, calls = stored(as_bcf(path, tmp_path) if form == "bcf" else path, tmp_path)
    assert sites.variant.tolist() == ["rs1", "1:20:A:C", "1:20:A:T", "rs3", "rs4"]
    np.testing.assert_array_equal(counts, [[1, NAN, 1], [1, 0, 0], [1, 2, 0], [NAN, NAN, 2], [2, 0, 1]])
    assert calls[0, 0] & PHASED == 0 and calls[0, 2] == PHASED | FIRST_ALT


def test_dosages_take_precedence_unless_turned_off(tmp_path):
    lines = ["chr1 10 rs1 A G GT:DS 0|1:0.875 0|0:. 1:0.9", "chr1 20 rs2 A C,T GT:DS 0/1:1,1e-03 2/2:0,1.95 ./.:.,."]
    path = records(tmp_path, *lines, header=HEADER.replace("#CHROM", DS))
    np.testing.assert_allclose(stored(path, tmp_path)[1], [[0.875, 0, 1.8], [1, 0, NAN], [0.001, 1.95, NAN]], rtol=1e-6)
    np.testing.assert_array_equal(stored(path, tmp_path, use_dosages=False)[1][0], [1, 0, 2])
    only = records(tmp_path, "chr1 10 rs1 A G DS 0.5 2 .")
    np.testing.assert_array_equal(stored(only, tmp_path)[1], [[0.5, 2, NAN]])


@pytest.mark.parametrize("indexed", [True, False])
def test_regions(tmp_path, indexed):
    path = EXAMPLE / "genotypes.vcf.gz"
    if not indexed:
        (path := tmp_path / "copy.vcf.gz").write_bytes((EXAMPLE / "genotypes.vcf.gz").read_bytes())
    pos = example_panel().sites.pos
    sites, counts, _ = stored(path, tmp_path, [Region("22", pos[100], pos[200]), Region("22", pos[9000], pos[9001])])
    rows = [*range(100, 201), 9000, 9001]
    assert sites.pos.tolist() == pos[rows].tolist()
    np.testing.assert_array_equal(counts, example_panel().genotypes[rows])


def test_the_size_of_blocks_changes_nothing(tmp_path, monkeypatch):
    panel = example_panel().take(np.repeat(np.arange(40), 3))
    monkeypatch.setattr(vcf, "_BLOCK_BYTES", 1)
    monkeypatch.setattr(vcf, "_MIN_RECORDS", 4)
    np.testing.assert_array_equal(stored(write_vcf(tmp_path / "in.vcf", panel), tmp_path)[1], panel.genotypes)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("chr1 20 . A G GT 0/1 0/0", "at chr1:20: too few columns"),
        ("chr1 20 . A G GT 0/1 0/0 0/0 0/0", "more columns"),
        ("chr1 20 . A G GT 0/1 0/0 0/", "GT value is malformed"),
        ("chr1 20 . A G GT 0/1 0/2 0/0", "GT value is malformed"),
        ("chr1 20 . A G DP 1 1 1", "neither GT nor DS"),
        ("chr1 20 . A G DS 1 2.5 1", "DS value"),
        ("chr1 20 . A G DS 1 -0.5 1", "DS value"),
        ("chr1 5 . A G GT 0/1 0/0 0/0", "at chr1:5: the file is not sorted"),
        ("chr1 x . A G GT 0/1 0/0 0/0", "bad POS"),
    ],
)
def test_a_bad_record_is_named(tmp_path, line, cause):
    path = records(tmp_path, "chr1 10 . A G GT 0/1 0/0 1/1", line, header=HEADER.replace("#CHROM", DS))
    with pytest.raises(InputError, match=f"in.vcf.*{cause}"):
        stored(path, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["in.vcf"]


def test_carriage_returns_alone_are_named(tmp_path):
    path = records(tmp_path, "chr1 10 . A G GT 0/1 0/0 1/1")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    with pytest.raises(InputError, match="carriage return alone"):
        vcf.read_vcf(path)


@pytest.mark.parametrize("cut", ["between blocks", "in a block", "gzip"])
def test_a_truncated_file_is_refused(tmp_path, cut):
    whole = (EXAMPLE / "genotypes.vcf.gz").read_bytes()
    boundary = whole.index(whole[:4], 50_000)
    parts = {"between blocks": whole[:boundary], "in a block": whole[:60_000]}
    (tmp_path / "in.vcf.gz").write_bytes(parts.get(cut) or gzip.compress(gzip.decompress(whole[:boundary]))[:-500])
    with pytest.raises(InputError, match=r"in\.vcf\.gz.*truncated"):
        stored(tmp_path / "in.vcf.gz", tmp_path)
