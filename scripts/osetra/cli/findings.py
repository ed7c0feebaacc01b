"""The last words of a run: what it found and where the results are."""

import csv
from pathlib import Path

from osetra.formats.stamp import as_cell


def print_findings(folder: Path) -> None:
    results = folder / "results"
    if (results / "datasets.tsv").exists():
        with (results / "datasets.tsv").open(encoding="utf-8", newline="") as table:
            for row in csv.DictReader(table, delimiter="\t"):
                name = row["dataset"][1:] if as_cell(row["dataset"][1:]) == row["dataset"] else row["dataset"]
                share = f" ({float(row['ah_share']):.0%})" if row["ah_share"] else ""
                unanalysed = int(row["egenes"]) - int(row["analysed"])
                print(
                    f"{name}: {row['samples'] or '?'} samples; allelic heterogeneity at {row['ah']} of "
                    f"{row['analysed']} {'eGenes' if row['kind'] == 'qtl' else 'loci'}{share}"
                    + (f"; no call at {unanalysed} more (see `status` in loci.tsv)" if unanalysed else "")
                )
    if names := sorted(path.name for path in results.glob("[!.]*")):
        print(f"Results are in {results}: {', '.join(names)}")
