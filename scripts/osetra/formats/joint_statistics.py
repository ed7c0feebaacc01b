"""χ² of the joint tests of total and allele-specific expression, from RASQUAL and TReCASE."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from osetra.errors import InputError
from osetra.formats.lists import read_ids
from osetra.formats.text import TextTable, find_table, has_any, is_number
from osetra.formats.text_stream import stream_columns

_RASQUAL_WIDTH = 25
_RASQUAL = {
    "gene": (0, pa.string()),
    "variant": (1, pa.string()),
    "pos": (3, pa.float64()),
    "ref": (4, pa.string()),
    "alt": (5, pa.string()),
    "rasqual": (10, pa.float64()),
    "convergence": (22, pa.float64()),
}


def read_joint_statistics(path: Path) -> Iterator[pa.Table]:
    """Blocks of gene and variant, with RASQUAL's pos, ref, alt and `rasqual`, or with `trecase` and `trec`.

    A test that was skipped or did not converge is null.
    """
    is_trecase = has_any("Joint_Chisq")
    table = find_table(
        path,
        lambda fields: is_trecase(fields) or (len(fields) == _RASQUAL_WIDTH and is_number(fields[10])),
        "row of RASQUAL's 25 columns, and no header with TReCASE's Joint_Chisq",
    )
    if is_trecase(table.first):
        yield from _trecase_blocks(table)
        return
    for block in stream_columns(table, _RASQUAL, header=False):
        done = pc.and_(pc.equal(block["convergence"], 0), pc.not_equal(block["variant"].fill_null(""), "SKIPPED"))
        columns = {name: block[name] for name in ("gene", "variant")}
        columns["pos"] = block["pos"].cast(pa.int64(), safe=False)  # R writes 1e+05
        columns |= {name: pc.ascii_upper(block[name]) for name in ("ref", "alt")}
        yield pa.table(columns | {"rasqual": pc.if_else(done, block["rasqual"], None)})


def _trecase_blocks(table: TextTable) -> Iterator[pa.Table]:
    names = {"gene": "GeneRowID", "variant": "MarkerRowID", "trecase": "Joint_Chisq", "trec": "TReC_Chisq"}
    columns = {}
    for name, title in names.items():
        if (place := table.column(title)) is None:
            raise table.error(table.first_line, f"TReCASE's column {title} is missing")
        columns[name] = place, pa.string() if title.endswith("ID") else pa.float64()
    for block in stream_columns(table, columns):
        yield block.set_column(0, "gene", _ids(table, block["gene"], "genes")).set_column(
            1, "variant", _ids(table, block["variant"], "markers")
        )


def _ids(table: TextTable, column: pa.ChunkedArray, kind: str) -> pa.ChunkedArray:
    """TReCASE only numbers its genes and markers, so their ids come from TAG_genes.txt and TAG_markers.txt."""
    if not pc.all(pc.ascii_is_decimal(column)).as_py():
        return column
    path = table.path.with_name(f"{table.path.name.rpartition('_eqtl')[0] or table.path.stem}_{kind}.txt")
    if not path.exists():
        raise InputError(f"{table.path}: TReCASE numbers its {kind}; list their ids in that order in {path}")
    ids = pa.array([None, *read_ids(path)], pa.string())
    numbers = column.cast(pa.int64())
    if (last := pc.max(numbers).as_py()) >= len(ids):
        raise InputError(f"{path}: it lists {len(ids) - 1} {kind}, but {table.path} refers to number {last}")
    return ids.take(numbers)
