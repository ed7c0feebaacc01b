"""The cis association scan of one dataset, and its eGenes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from osetra.errors import InputError, blame
from osetra.formats.files import atomic
from osetra.formats.names import Region
from osetra.formats.phenotypes import Expression, read_expression
from osetra.formats.store import Store
from osetra.model.association import adjust, inverse_normal, p_value, t_statistic
from osetra.model.evidence import Association
from osetra.model.ld import GenotypeLD
from osetra.model.track import degrees_of_freedom
from osetra.stages.cohort import FATES, Cohort
from osetra.stages.loci import (
    OK,
    Ledger,
    LocusData,
    Row,
    apply_pilot_filter,
    assign_batches,
    region_of,
    select_egenes,
    write_loci,
)
from osetra.stages.plan import Job
from osetra.stages.samples import choose_samples


def run(job: Job, stores: list[Path], loci: Path, study: Path, threads: int = 1) -> None:
    dataset, store, ledger = job["dataset"], Store(stores), Ledger()
    expression = read_expression(Path(dataset["expression"]), set(store.samples))
    samples, basis = choose_samples(store, dataset, ledger, expression.samples)
    with blame(dataset.get("covariates", dataset["expression"])):
        df = degrees_of_freedom(len(samples), len(basis))

    column = {sample: place for place, sample in enumerate(expression.samples)}
    columns = [column[store.samples[place]] for place in samples]
    traits, complete = _traits(expression.values, columns, basis, job["inverse_normal"])
    rows = _gene_rows(expression, job["window"])
    del expression
    for row, is_complete, trait in zip(rows, complete, traits, strict=True):
        if row["chrom"] not in store.chromosomes:
            row["status"] = "no_genotypes"
        elif not trait.any():
            row["status"] = "constant_expression" if is_complete else "missing_expression"
    apply_pilot_filter(rows, job)
    _check_overlap(rows, store, dataset["expression"])

    cohort = Cohort(store, samples, basis, job["min_maf"])
    with ThreadPoolExecutor(threads) as pool:
        for counts in pool.map(lambda chrom: _scan(cohort, rows, traits, df, chrom), store.chromosomes):
            ledger.update(counts)
    genes = {row["locus"]: place for place, row in enumerate(rows)}
    select_egenes(rows, job)
    assign_batches(rows, job["batches"])
    chosen = [row["locus"] for row in rows if row["status"] == OK]
    with atomic(study) as partial, partial.open("wb") as out:
        traits = traits[[genes[gene] for gene in chosen]]
        np.savez(out, samples=samples, basis=basis, min_maf=job["min_maf"], genes=np.array(chosen, str), traits=traits)
    threshold = None if "egenes" in dataset else job["egene_p"]
    write_loci(loci, rows, ledger, kind="qtl", samples=len(samples), covariates=len(basis), selection_p=threshold)


def _traits(
    expression: np.ndarray, columns: list[int], basis: np.ndarray, normalise: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Adjusted expression, and whether each gene has all its values. A few genes at a time, to spare memory."""
    traits, complete = np.empty((len(expression), len(columns)), np.float32), np.empty(len(expression), bool)
    for genes in (slice(start, start + 1000) for start in range(0, len(expression), 1000)):
        values = expression[genes].take(columns, axis=1)
        complete[genes] = np.isfinite(values).all(axis=1)
        values[~complete[genes]] = 0.0
        traits[genes] = adjust(inverse_normal(values) if normalise else values, basis)
    return traits, complete


def _gene_rows(expression: Expression, window: int) -> list[Row]:
    return [
        {"locus": gene, "status": OK, "tss": tss, "n_window": 0, **Region(chrom, tss, tss).widened(window)._asdict()}
        for gene, chrom, tss in zip(expression.genes, expression.chroms, expression.tss.tolist(), strict=True)
    ]


def _check_overlap(rows: list[Row], store: Store, source: str) -> None:
    wanted = [row for row in rows if row["status"] != "filtered"]
    if not wanted:
        raise InputError(f"{source}: the settings `genes` and `region` leave none of its genes")
    if all(row["status"] == "no_genotypes" for row in wanted):
        raise InputError(
            f"{source}: no chromosomes in common with {store.source}; its genes are on {wanted[0]['chrom']}, "
            f"and the genotypes on {', '.join(store.chromosomes[:5]) or 'none in the region'}"
        )


def _scan(cohort: Cohort, rows: list[Row], traits: np.ndarray, df: float, chrom: str) -> Ledger:
    """Fill in the lead of each gene of a chromosome, with one matrix product for each block of the store."""
    own = np.flatnonzero([row["chrom"] == chrom and row["status"] == OK for row in rows])
    rows, best, ledger = [rows[gene] for gene in own], np.zeros(len(own)), Ledger()
    starts, ends = (np.array([row[end] for row in rows]) for end in ("start", "end"))
    for part in cohort.store.parts(Region(chrom)):
        genes = np.flatnonzero((starts <= part.region.end) & (ends >= part.region.start))
        if not len(genes):
            continue
        block = cohort.block(part, traits[own[genes]])
        firsts, lasts = np.searchsorted(block.pos, starts[genes]), np.searchsorted(block.pos, ends[genes], "right")
        in_cis = np.zeros(len(block.pos), bool)
        usable = np.flatnonzero(block.fate == 0)
        correlations = block.correlations if len(usable) == len(block.pos) else block.correlations[:, usable]
        for gene, first, last, r in zip(genes, firsts, lasts, correlations, strict=True):
            in_cis[first:last] = True
            low, high = np.searchsorted(usable, (first, last))
            rows[gene]["n_window"] += int(high - low)
            if high > low and abs(r[lead := low + np.abs(r[low:high]).argmax()]) >= abs(best[gene]):
                best[gene], rows[gene]["lead_variant"] = r[lead], block.sites["variant"][usable[lead]].as_py()
        ledger.update({("variants in cis", FATES[f]): n for f, n in enumerate(np.bincount(block.fate[in_cis]))})
    t = t_statistic(best, df)
    for row, z, p in zip(rows, t.tolist(), p_value(t, df).tolist(), strict=True):
        row.update({"lead_z": z, "lead_p": p} if row["n_window"] else {"status": "no_variants"})
    return ledger


class ExpressionStudy:
    """Reads what `run` wrote. A window's statistics are cheaper to compute again than to store."""

    def __init__(self, store: Store, study: Path) -> None:
        with np.load(study) as saved:
            self.cohort = Cohort(store, saved["samples"], saved["basis"], float(saved["min_maf"]))
            self._traits = dict(zip(saved["genes"].tolist(), saved["traits"], strict=True))
            self._df = degrees_of_freedom(len(saved["samples"]), len(saved["basis"]))

    def locus(self, row: Row) -> LocusData:
        window = self.cohort.window(region_of(row))
        ld = GenotypeLD(window)
        t = t_statistic(ld.products(self._traits[row["locus"]]), self._df)
        return LocusData(window.sites, Association(t, ld, self._df), {"n_dropped": window.dropped.total()})
