"""Counted sites against the genotypes: who is heterozygous, and which haplotype has the REF allele."""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osetra.formats.names import Region
from osetra.formats.store import Store
from osetra.stages.allelic.count_labels import translate

ABSENT = 255  # in place of a call, for a site that the genotypes lack


def spelling(sites: pa.Table) -> pa.Array:
    return pc.binary_join_element_wise(sites["pos"].cast(pa.string()), sites["ref"], sites["alt"], ":").combine_chunks()


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.upper().encode(), digest_size=8).digest()) if text else 0


def site_keys(sites: pa.Table, pos: np.ndarray, alleles: tuple[str, ...] = ("ref", "alt")) -> np.ndarray:
    """A number for each site of a chromosome: from its position and any alleles, or else from its id, or else 0."""
    keys = pos.astype(np.uint64)
    if alleles and set(alleles) <= set(sites.column_names):
        first, second = (translate(sites[name], _digest, np.uint64) for name in alleles)
        keys += (first + np.uint64(3) * second) * (first != 0) * (second != 0) * (pos > 0)
    if "variant" in sites.column_names and not pos.all():
        keys[pos == 0] = translate(sites["variant"].filter(pos == 0), _digest, np.uint64)
    return keys


def find_calls(
    store: Store, samples: np.ndarray, region: Region, keys: np.ndarray, pos: np.ndarray, person: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of counts: the person's call, whether REF and ALT are the genotypes' ALT and REF, and the position.

    `region` is searched for the sites that have only an id.
    """
    wanted, first, site = np.unique(keys, return_index=True, return_inverse=True)
    places, by_id = pos[first], bool(np.any((pos == 0) & (keys != 0)))
    calls = np.full((len(wanted), len(samples)), ABSENT, np.uint8)
    rank, swapped = np.full(len(wanted), 9), np.zeros(len(wanted), bool)
    known = np.sort(places)
    for part in store.parts(Region(region.chrom)):
        near = by_id and part.region.overlaps(region)
        if not (near or np.ptp(np.searchsorted(known, [part.region.start, part.region.end + 1]))):
            continue
        sites = store.sites(part)
        rows = np.flatnonzero(near | np.isin(sites["pos"].to_numpy(), known))
        if not len(rows):
            continue
        sites, held = sites.take(rows), store.calls(part, samples)[rows]
        at = sites["pos"].to_numpy()
        alone = (np.diff(at, prepend=-1) != 0) & (np.diff(at, append=-1) != 0)
        # Best first, since the swap of an indel's alleles may be another variant.
        spellings = [site_keys(sites, at), site_keys(sites, at, ("alt", "ref")), site_keys(sites, at, ()) * alone]
        for level, spelt in enumerate(spellings + [site_keys(sites, 0 * at)] * near):
            found = np.minimum(np.searchsorted(wanted, spelt), len(wanted) - 1)
            hits = np.flatnonzero((wanted[found] == spelt) & (spelt != 0) & (rank[found] > level))[::-1]
            found = found[hits]
            calls[found], places[found], rank[found], swapped[found] = held[hits], at[hits], level, level == 1
    return calls[site, person], swapped[site], places[site]
