"""A store seen through one dataset: its samples, its covariates and its frequency filter."""

from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow as pa

from osetra.formats.calls import alt_counts, centred_counts
from osetra.formats.names import Region
from osetra.formats.store import SITES, Part, Store
from osetra.model.association import adjust, partial_correlations
from osetra.model.ld import Index, can_hold

USABLE = "usable"
FATES = (USABLE, "duplicate", "no_variation", "low_maf")
WINDOW_SITES = SITES.append(pa.field("alt_frequency", pa.float32()))


class Block:
    """One part of the store. `fate` indexes FATES. `correlations` has a row for each of the adjusted `traits`."""

    def __init__(
        self,
        store: Store,
        part: Part,
        samples: np.ndarray,
        basis: np.ndarray | None,
        min_maf: float,
        traits: np.ndarray | None = None,
    ) -> None:
        self.part, self._basis, self._stored = part, basis, store.genotypes(part, samples)
        self._vectors: np.ndarray | None = None
        sites = store.sites(part)
        self.pos = sites["pos"].to_numpy()
        centred, means = centred_counts(self._stored)
        varies, self.correlations = partial_correlations(centred, basis, centred[:0] if traits is None else traits)
        self.sites = sites.append_column(WINDOW_SITES.field(-1), pa.array(means / 2, pa.float32()))
        self.fate = np.where(varies, FATES.index(USABLE), FATES.index("no_variation"))
        self.fate[np.minimum(means, 2 - means) / 2 < min_maf - 1e-9] = FATES.index("low_maf")
        seen = set()
        for row in np.flatnonzero((np.diff(self.pos, prepend=-1) == 0) | (np.diff(self.pos, append=-1) == 0)).tolist():
            if (alleles := self.alleles(row)) in seen:
                self.fate[row] = FATES.index("duplicate")
            seen.add(alleles)

    def alleles(self, row: int) -> tuple[int, str, str]:
        return self.pos[row], self.sites["ref"][row].as_py(), self.sites["alt"][row].as_py()

    def vectors(self, rows: np.ndarray, hold: bool = False) -> np.ndarray:
        """Adjusted genotypes of usable variants. With `hold`, all are made and kept for the next locus."""
        if self._vectors is None:
            if not hold:
                return self._adjusted(rows)
            self._vectors = self._adjusted(np.flatnonzero(self.fate == 0))
        places = np.cumsum(self.fate == 0)[rows] - 1
        run = len(places) and np.all(np.diff(places) == 1)  # as a window's are, which then need no copy
        return self._vectors[slice(places[0], places[-1] + 1) if run else places]

    def _adjusted(self, rows: np.ndarray) -> np.ndarray:
        return adjust(alt_counts(self._stored[rows]), self._basis).astype(np.float32)


class Window:
    """The usable variants of a region. As an array, it is their adjusted genotypes, so GenotypeLD takes it."""

    def __init__(self, blocks: list[Block], region: Region, n_samples: int) -> None:
        self.blocks, self.rows, self.dropped = blocks, [], Counter[str]()
        for block in blocks:
            inside = (block.pos >= region.start) & (block.pos <= region.end)
            self.rows.append(np.flatnonzero(inside & (block.fate == 0)))
            self.dropped.update(
                dict(zip(FATES[1:], np.bincount(block.fate[inside], minlength=4)[1:].tolist(), strict=True))
            )
        self._starts = np.cumsum([0, *map(len, self.rows)])
        self.shape = (int(self._starts[-1]), n_samples)

    @cached_property
    def sites(self) -> pa.Table:
        parts = (block.sites.take(rows) for block, rows in zip(self.blocks, self.rows, strict=True))
        return pa.concat_tables([WINDOW_SITES.empty_table(), *parts]).combine_chunks()

    def __getitem__(self, variants: Index) -> np.ndarray:
        wanted = np.arange(self.shape[0])[variants]
        if np.any(np.diff(wanted) < 0):
            return self[np.sort(wanted)][np.argsort(np.argsort(wanted))]
        pieces = np.split(wanted, np.searchsorted(wanted, self._starts[1:-1]))
        parts, hold = zip(self.blocks, self.rows, self._starts, pieces, strict=False), can_hold(*self.shape)
        vectors = [block.vectors(rows[piece - start], hold) for block, rows, start, piece in parts if len(piece)]
        return np.concatenate([np.empty((0, self.shape[1]), np.float32), *vectors])


class Cohort:
    """`samples` are places in the store, and `basis` is that of their covariates.

    A window's blocks are kept for the next, so visit loci in order of position.
    """

    def __init__(self, store: Store, samples: np.ndarray, basis: np.ndarray | None, min_maf: float) -> None:
        self.store, self.samples, self.basis, self._min_maf = store, samples, basis, min_maf
        self._held: dict[Part, Block] = {}

    def block(self, part: Part, traits: np.ndarray | None = None) -> Block:
        return Block(self.store, part, self.samples, self.basis, self._min_maf, traits)

    def window(self, region: Region) -> Window:
        parts = self.store.parts(region)
        if not self._held.keys() >= set(parts):
            self._held = {part: self._held[part] for part in parts if part in self._held}  # first make room
            self._held = {part: self._held.get(part) or self.block(part) for part in parts}
        return Window([self._held[part] for part in parts], region, len(self.samples))
