"""Phenotype BED files and covariate tables, as FastQTL, QTLtools and tensorQTL read them."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from osetra.formats.names import chromosome, subject
from osetra.formats.text import MISSING, TextTable, column_key, find_table, is_number

_GEUVADIS = ["targetid", "gene_symbol", "chr", "coord"]


class Expression(NamedTuple):
    samples: list[str]
    genes: list[str]
    chroms: list[str]
    tss: np.ndarray
    values: np.ndarray  # genes × samples


class Covariates(NamedTuple):
    samples: list[str]
    values: np.ndarray  # covariates × samples, with an indicator for each level of a categorical one


def sample_aliases(genotyped: Collection[str]) -> dict[str, str]:
    """The genotypes' samples by their own ids and, since GTEx v6p's VCF has ids of DNA samples, by their donors'."""
    samples_of = Counter(map(subject, genotyped))
    return {subject(s): s for s in genotyped if samples_of[subject(s)] == 1} | {s: s for s in genotyped}


def read_expression(path: Path, genotyped: Collection[str]) -> Expression:
    """A BED's four leading columns, QTLtools' six, which end with the strand, or GEUVADIS's four."""

    def is_geuvadis(fields: list[str]) -> bool:
        return list(map(column_key, fields[:4])) == _GEUVADIS

    def is_header(fields: list[str]) -> bool:
        return len(fields) > 4 and (
            column_key(fields[0]).startswith("chr") or column_key(fields[1]) == "start" or is_geuvadis(fields)
        )

    table = find_table(path, is_header, "header of a phenotype BED (#chr, start, end, gene id, then the samples)")
    geuvadis = is_geuvadis(table.first)
    genes: dict[str, int] = {}
    chroms, tss, first = [], [], 0
    values = bytearray()  # grows in place, where rows in a list would need their size again to be joined
    for line, fields in table.rows(width=len(table.first)):
        if geuvadis:  # Coord is the TSS, which a BED has as its end
            fields[:4] = fields[2], fields[3], fields[3], fields[0]
        if not first:
            stranded = len(fields) > 5 and (fields[5] in ("+", "-") or column_key(table.first[5]) == "strand")
            first = 6 if stranded else 4
        if not fields[3]:
            raise table.error(line, "the gene id is empty")
        if genes.setdefault(fields[3], line) != line:
            raise table.error(line, f"gene {fields[3]} is also on line {genes[fields[3]]}")
        start, end = table.numbers(line, fields[1:3])
        if not 0 <= start <= end < 2**31:
            raise table.error(line, f"start {fields[1]} and end {fields[2]} are not an interval")
        chroms.append(chromosome(fields[0]))
        # Where a row spans the gene, FastQTL takes its start, and QTLtools the end that the strand points to.
        tss.append(end if first == 6 and fields[5] == "-" else min(start + 1, end))
        values += table.numbers(line, fields[first:]).data
    if not genes:
        raise table.error(table.first_line, "no genes follow the header")
    samples = _people(table, table.first[first:], genotyped)
    return Expression(samples, list(genes), chroms, np.array(tss, int), np.frombuffer(values).reshape(len(genes), -1))


def read_covariates(path: Path, known: Collection[str]) -> Covariates:
    """A row for each covariate or a row for each sample, whichever way the `known` samples run."""
    aliases = sample_aliases(known)

    def names_sample(field: str) -> bool:
        return field in aliases or subject(field) in aliases

    table = find_table(
        path,
        lambda fields: any(map(names_sample, fields)),
        f"sample in common with the genotypes and expression, which have for example {next(iter(known))}",
    )
    rows = list(table.rows(header=False))
    if sum(map(names_sample, table.first)) > sum(any(map(names_sample, fields[:2])) for _, fields in rows):
        width = len(table.first)
        if len(rows) > 1 and len(rows[1][1]) > width and rows[1][1][width]:  # R names no column of row names
            width += 1
        elif names_sample(table.first[0]):
            raise table.error(table.first_line, "the first column must hold the covariates' names, not a sample")
        shift = width - len(table.first)
        columns = [column for column, name in enumerate(table.first) if names_sample(name)]
        samples = [table.first[column] for column in columns]
        covariates = [
            (line, [fields[column + shift] for column in columns]) for line, fields in table.rows(width=width)
        ]
    else:
        # The header is the first line as wide as the first known sample's. PLINK's starts with FID and IID.
        width = len(rows[0][1])
        table = find_table(path, lambda fields: width - 1 <= len(fields) <= width and len(fields) > 1, "covariates")
        ids = (table.column("iid") or 0) + 1
        body = [fields for _, fields in table.rows(header=not names_sample(table.first[0]), width=width)]
        samples = [fields[ids - 1] for fields in body]
        covariates = [(table.first_line, list(column)) for column in list(zip(*body, strict=True))[ids:]]
    encoded = [_encode(table, line, fields) for line, fields in covariates]
    return Covariates(_people(table, samples, known), np.vstack([np.empty((0, len(samples))), *encoded]))


def _encode(table: TextTable, line: int, fields: list[str]) -> np.ndarray:
    levels = sorted(set(fields) - MISSING)
    numeric = sum(map(is_number, levels))
    # Many different numbers and a word are a numeric covariate with a slip in it, not categories.
    if numeric == len(levels) or numeric > 10:
        values = table.numbers(line, fields)
        if np.isinf(values).any():
            raise table.error(line, "a covariate is infinite")
        return values[None]
    return np.array([[np.nan if field in MISSING else field == level for field in fields] for level in levels], float)


def _people(table: TextTable, samples: list[str], known: Collection[str]) -> list[str]:
    aliases = sample_aliases(known)
    people = [aliases.get(sample) or aliases.get(subject(sample), subject(sample)) for sample in samples]
    if repeated := [person for person, count in Counter(people).items() if count > 1]:
        raise table.error(table.first_line, f"sample {repeated[0]} appears twice")
    return people
