import pandas as pd
import pyarrow as pa
import pytest

from osetra.formats.tables import write_parquet
from osetra.stages.allelic import colocalise


def batch(folder, dataset, statuses, **more):
    """Loci on one window, each with the same single variant."""
    loci = pd.DataFrame({"dataset": dataset, "locus": list(statuses), "status": list(statuses.values())})
    loci = loci.assign(evidence="association", chrom="1", start=1, end=900).assign(**more)
    variants = loci.assign(variant="rs1", pos=50, ref="A", alt="G", pip=0.5)
    paths = [folder / f"{dataset}.{name}.parquet" for name in ("loci", "variants")]
    for path, table in zip(paths, (loci, variants), strict=True):
        write_parquet(path, pa.Table.from_pylist(table.to_dict("records")))
    return paths


def test_a_withheld_locus_keeps_its_row_and_simulated_counts_are_marked(tmp_path):
    first = batch(tmp_path, "trait", {"sound": "ok", "withheld": "ld_mismatch"})
    counts = {"evidence": "joint", "counts_used": [True, False, None], "counts_simulated": True}
    second = batch(tmp_path, "tissue", {"counted": "ok", "uncounted": "ok", "flat": "not_egene"}, **counts)
    colocalise.run(first, second, tmp_path / "pairs.parquet")
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    assert pairs[["status_1", "locus_2", "colocalised", "counts_simulated"]].to_numpy().tolist() == [
        ["ok", "counted", True, True],
        ["ok", "uncounted", True, False],
        ["ld_mismatch", "counted", False, True],
        ["ld_mismatch", "uncounted", False, False],
    ]
    assert pairs.max_clpp.tolist() == pytest.approx([0.25, 0.25, float("nan"), float("nan")], nan_ok=True)
