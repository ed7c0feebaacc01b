"""Gene models in GTF, as GENCODE, Ensembl and GTEx write them."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osetra.errors import InputError
from osetra.formats.names import chromosome
from osetra.formats.text import find_table, is_number
from osetra.formats.text_stream import stream_columns

_COLUMNS = {
    "chrom": (0, pa.string()),
    "feature": (2, pa.string()),
    "start": (3, pa.float64()),
    "end": (4, pa.float64()),  # R writes 1e+05
    "strand": (6, pa.string()),
    "attributes": (8, pa.string()),
}


class GeneModels(NamedTuple):
    """1-based, with both ends included. Ids keep their version: match them through `names.gene_key`."""

    genes: pa.Table  # gene_id, gene_name, chrom, start, end, strand, tss
    exons: pa.Table  # gene_id, chrom, start, end


def read_gtf(path: Path) -> GeneModels:
    """A gene spans all its rows, since some models have no `gene` rows. Without a symbol it is named by its id."""
    table = find_table(
        path,
        lambda fields: len(fields) == 9 and is_number(fields[3]),
        "GTF row: nine columns, with a start in the fourth and a gene_id in the last",
    )
    if re.match(r"\w+=", table.first[8]):
        raise table.error(table.first_line, "this is GFF3; give the annotation as GTF")
    rows = pa.concat_tables(map(_features, stream_columns(table, _COLUMNS, header=False, block_bytes=8 << 20)))
    rows = _checked(path, rows)
    names = pc.unique(rows["chrom"])
    chroms = pa.array(map(chromosome, names.to_pylist()), pa.string()).take(pc.index_in(rows["chrom"], names))
    rows = rows.set_column(0, "chrom", chroms)
    summaries = {"gene_name": "min", "start": "min", "end": "max", "strand": "min"}
    spans = rows.group_by(["gene_id", "chrom"], use_threads=False).aggregate(list(summaries.items()))
    gene = {name: spans[f"{name}_{how}"] for name, how in summaries.items()}
    genes = {
        "gene_id": spans["gene_id"],
        "gene_name": pc.coalesce(gene["gene_name"], spans["gene_id"]),
        "chrom": spans["chrom"],
        **{name: gene[name] for name in ("start", "end", "strand")},
        "tss": pc.if_else(pc.equal(gene["strand"], "-").fill_null(False), gene["end"], gene["start"]),
    }
    exons = rows.filter(pc.equal(rows["feature"], "exon")).select(["gene_id", "chrom", "start", "end"])
    return GeneModels(pa.table(genes), exons)


def _checked(path: Path, rows: pa.Table) -> pa.Table:
    """With whole numbers for positions."""
    if not len(rows):
        raise InputError(f"{path}: it has no gene, transcript or exon rows")
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    faults = {
        "no chromosome": rows["chrom"].is_null().to_numpy(),
        "no gene_id": rows["gene_id"].is_null().to_numpy(),
        "no proper start and end": ~(
            (np.floor(start) == start) & (np.floor(end) == end) & (start <= end) & (end < 2**31)
        ),
    }
    for cause, bad in faults.items():
        if bad.any():
            row = rows.slice(bad.argmax(), 1).to_pylist()[0]
            place = f"{row['chrom'] or '?'}:{start[bad][0]:.12g}-{end[bad][0]:.12g}"
            raise InputError(f"{path}: the {row['feature']} at {place} has {cause}")
    return rows.set_column(2, "start", [start.astype(int)]).set_column(3, "end", [end.astype(int)])


def _features(block: pa.Table) -> pa.Table:
    block = block.set_column(1, "feature", pc.ascii_lower(block["feature"]))
    block = block.filter(pc.is_in(block["feature"], pa.array(["gene", "transcript", "exon"])))
    for name in ("gene_id", "gene_name"):
        found = pc.extract_regex(block["attributes"], rf'\b{name} +"?(?P<value>[^";]+)')
        block = block.append_column(name, pc.struct_field(found, "value"))
    return block.drop_columns("attributes")
