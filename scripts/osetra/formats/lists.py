"""Lists of samples, of eGenes and of per-variant priors."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from osetra.errors import InputError
from osetra.formats.names import gene_key
from osetra.formats.phenotypes import sample_aliases
from osetra.formats.text import SPACES, TextTable, find_table, has_any

EGENE_Q = 0.05
_GENE_COLUMNS = ("gene_id", "phenotype_id", "gene", "locus", "molecular_trait_id", "pid")
_Q_COLUMNS = ("qval", "qvalue", "q_value", "q.value")
_VARIANT_COLUMNS = ("variant", "variant_id", "snp", "snp_id", "rsid", "id")


def read_samples(path: Path, known: set[str]) -> set[str]:
    """One id a line, in the first column, or in the second as PLINK has them after a family id."""
    aliases = sample_aliases(known)
    table = find_table(
        path,
        lambda fields: not aliases.keys().isdisjoint(fields[:2]),
        f"sample in common with the genotypes, which have for example {min(known)}",
    )
    column = 1 if len(table.first) > 1 and table.first[1] in aliases else 0
    listed = (fields[min(column, len(fields) - 1)] for _, fields in table.rows(header=False))
    return {aliases.get(name, name) for name in listed}


def read_genes(path: Path) -> dict[str, str]:
    """Genes by their key. A table with q-values, such as GTEx's egenes file, gives those with q ≤ 0.05."""
    table = _find_list(path, _GENE_COLUMNS, "genes")
    gene, q = table.column(*_GENE_COLUMNS), table.column(*_Q_COLUMNS)
    if gene is None and q is not None:
        raise table.error(table.first_line, "the header has q-values, but no column gene_id")
    rows = list(table.rows(header=gene is not None, width=None if gene is None else len(table.first)))
    if gene is None and len(rows) == 1 and len(table.first) > 1:
        raise table.error(table.first_line, "it has several names on its only line; put each gene on a line of its own")
    chosen = (fields[gene or 0] for line, fields in rows if q is None or table.numbers(line, [fields[q]])[0] <= EGENE_Q)
    return {gene_key(name): name for name in chosen}


def read_ids(path: Path) -> list[str]:
    """Genes or variants in the file's order, from the first column unless a header names another."""
    names = (*_GENE_COLUMNS, *_VARIANT_COLUMNS, "marker", "marker_id", "x", "v1")  # the last two are R's headers
    table = _find_list(path, names, "ids")
    column = table.column(*names)
    rows = table.rows(header=column is not None, width=None if column is None else len(table.first))
    return [fields[column or 0] for _, fields in rows]


def _find_list(path: Path, names: tuple[str, ...], expected: str) -> TextTable:
    """From a header with one of these columns or, without one, from the first row."""
    titles: list[int] = []
    with suppress(InputError):
        while _is_title(table := find_table(path, has_any(*names), "header", max(titles, default=0))):
            titles.append(table.first_line)
        return replace(table, first=table.first[1:]) if table.first[0] == "#" and table.separator == SPACES else table
    table = find_table(path, _is_row, expected)
    while table.first_line in titles:
        table = find_table(path, _is_row, expected, table.first_line)
    return table


def _is_title(table: TextTable) -> bool:
    """A title or a comment may have a column's name in it, as "Gene list" has. q-values must never be passed over."""
    _, below = next(table.rows(), (0, table.first))
    has_q = has_any(*_Q_COLUMNS)(table.first)
    if table.first[0] == "#" and table.separator == SPACES:
        return not (has_q and len(below) == len(table.first) - 1)
    return table.separator == SPACES and len(below) < len(table.first) and not has_q


def _is_row(fields: list[str]) -> bool:
    return not fields[0].startswith("#")


def read_priors(path: Path) -> dict[str | None, dict[str, float]]:
    """γ by locus and variant. Under None are those that hold at every locus."""
    table = find_table(
        path,
        lambda fields: has_any(*_VARIANT_COLUMNS)(fields) and has_any("gamma", "prior")(fields),
        "header with the columns variant and gamma",
    )
    variant, gamma, gene = table.column(*_VARIANT_COLUMNS), table.column("gamma", "prior"), table.column(*_GENE_COLUMNS)
    priors: dict[str | None, dict[str, float]] = {}
    for line, fields in table.rows(width=len(table.first)):
        name, value = fields[variant or 0], table.numbers(line, [fields[gamma or 0]])[0]
        if not 0 <= value < 1:
            raise table.error(line, f"gamma must be at least 0 and below 1, not {fields[gamma or 0]!r}")
        locus = gene_key(fields[gene]) if gene is not None and fields[gene] else None
        if priors.setdefault(locus, {}).setdefault(name, value) != value:
            raise table.error(line, f"variant {name} has two different priors")
    return priors
