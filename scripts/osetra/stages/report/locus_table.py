"""The report's table of loci, packed by column so that a GTEx-sized run fits in the page."""

import base64
import gzip
import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

MAX_ROWS = 500_000
_PLAIN_BYTES = 1_000_000  # up to here the table stays readable in the page's source
_TEXTS = ("dataset", "locus", "symbol", "evidence", "status", "flags", "lead_variant")
_DECIMALS = {"ah_probability": 3, "ah_q": 3, "n_conditional": 0, "n_credible_sets": 0, "n_variants": 0, "lead_z": 1}


def pack_loci(loci: pa.Table) -> dict[str, Any]:
    """A text column is its distinct values, and each row's place in them."""
    if "counts_used" in loci.column_names:  # where counts were not used, the row repeats the association's
        loci = loci.filter(loci["counts_used"].fill_null(True))
        marked = pc.binary_join_element_wise(loci["evidence"], "(simulated counts)", " ")
        evidence = pc.if_else(loci["counts_simulated"].fill_null(False), marked, loci["evidence"])
        loci = loci.set_column(loci.column_names.index("evidence"), "evidence", evidence)
    total = len(loci)
    loci = loci.select([*_TEXTS, *_DECIMALS, "ah"])
    if total > MAX_ROWS:
        loci = loci.sort_by([("ah_probability", "descending")]).slice(0, MAX_ROWS)
    loci = loci.sort_by([("locus", "ascending"), ("dataset", "ascending")])  # like rows together compress best
    columns: dict[str, Any] = {"ah": loci["ah"].cast("int8").to_pylist()}
    for name in _TEXTS:
        coded = loci[name].fill_null("").combine_chunks().dictionary_encode()
        columns[name] = {"values": coded.dictionary.to_pylist(), "codes": coded.indices.to_pylist()}
    for name, decimals in _DECIMALS.items():
        values = loci[name].cast("double")
        values = pc.if_else(pc.is_finite(values), values, None)
        columns[name] = pc.round(pc.multiply(values, 10**decimals)).cast("int64").to_pylist()
    text = json.dumps({"rows": len(loci), "columns": columns, "decimals": _DECIMALS}, separators=(",", ":"))
    if len(text) > _PLAIN_BYTES:
        text = json.dumps(base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode())
    return {"json": text.replace("<", "\\u003c"), "rows": len(loci), "omitted": total - len(loci)}
