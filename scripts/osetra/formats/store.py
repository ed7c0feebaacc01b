"""The genotype store: one Parquet file for each genotype file, with a row group for each block of one chromosome."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from osetra.errors import InputError
from osetra.formats.calls import GenotypeBlock, GenotypeFile
from osetra.formats.names import Region, chromosome
from osetra.formats.tables import parquet_writer, read_about

SITES = pa.schema(
    {"chrom": pa.string(), "pos": pa.int32(), "variant": pa.string(), "ref": pa.string(), "alt": pa.string()}
)
MAX_SAMPLES = 1_000_000


def write_store(path: Path, source: Path, genotypes: GenotypeFile, regions: list[Region] | None) -> None:
    samples = genotypes.samples
    if len(samples) > MAX_SAMPLES:
        raise InputError(f"{source}: it has {len(samples):,} samples, and the limit is {MAX_SAMPLES:,}")
    if repeated := [sample for sample, count in Counter(samples).items() if count > 1]:
        raise InputError(f"{source}: sample {repeated[0]} appears twice")
    width = -(-len(samples) // 2)
    schema = SITES.append(pa.field("calls", pa.binary(width))).append(pa.field("dosages", pa.binary()))
    options = {"use_dictionary": ["chrom"], "write_statistics": ["chrom", "pos"], "compression_level": 1}
    with parquet_writer(path, schema, {"samples": samples, "source": str(source)}, **options) as out:
        for sites, calls, dosages in _tidy(source, _whole_sites(genotypes.blocks), regions):
            packed = calls[:, :width].copy()  # the second half of the samples goes in the high four bits
            packed[:, : len(samples) - width] += calls[:, width:] * np.uint8(16)
            stored = pa.nulls(len(sites), pa.binary()) if dosages is None else _binary(dosages).cast(pa.binary())
            out.write_table(pa.table([*sites.columns, _binary(packed), stored], schema=schema))


def _binary(rows: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(rows))
    return pa.FixedSizeBinaryArray.from_buffers(pa.binary(rows[0].nbytes), len(rows), [None, buffer])


def _whole_sites(blocks: Iterator[GenotypeBlock]) -> Iterator[GenotypeBlock]:
    """Join blocks that part at one position, so that a variant's duplicates are in its own block."""
    held = None
    for block in blocks:
        if held is not None and held.sites["pos"][-1] == block.sites["pos"][0]:
            dosages = (
                None if held.dosages is None or block.dosages is None else np.vstack([held.dosages, block.dosages])
            )
            sites = pa.concat_tables([held.sites, block.sites])
            block = GenotypeBlock(sites, np.vstack([held.calls, block.calls]), dosages)
        elif held is not None:
            yield held
        held = block
    if held is not None:
        yield held


def _tidy(source: Path, blocks: Iterator[GenotypeBlock], regions: list[Region] | None) -> Iterator[GenotypeBlock]:
    """Blocks of one chromosome each, in the regions, checked for order, with the names that files are matched by."""
    reached: dict[str, int] = {}
    for block in blocks:
        contigs = pc.dictionary_encode(block.sites["chrom"].combine_chunks())
        for code, contig in enumerate(contigs.dictionary.to_pylist()):
            chrom, rows = chromosome(contig), np.flatnonzero(contigs.indices.to_numpy() == code)
            pos = block.sites["pos"].to_numpy()[rows]
            if (back := np.flatnonzero(np.diff(pos, prepend=reached.get(contig, 0)) < 0)).size:
                raise InputError(f"{source}, record at {contig}:{pos[back[0]]}: the file is not sorted by position")
            reached[contig] = pos[-1]
            if regions is not None:
                edges = [edge for r in regions if r.chrom == chrom for edge in (r.start, r.end + 1)]
                rows = rows[np.searchsorted(edges, pos, side="right") % 2 == 1]
            if len(rows):
                part = block if len(rows) == len(block.sites) else block.take(rows)
                yield part._replace(sites=_named(part.sites, chrom))
    if not reached and regions is None:
        raise InputError(f"{source}: the file has no variants")


def _named(sites: pa.Table, chrom: str) -> pa.Table:
    chroms = pa.repeat(pa.scalar(chrom), len(sites))
    ref, alt, variant = pc.ascii_upper(sites["ref"]), pc.ascii_upper(sites["alt"]), sites["variant"]
    if pc.any(unnamed := pc.equal(variant, ".")).as_py():
        spelt = pc.binary_join_element_wise(chroms, pc.cast(sites["pos"], pa.string()), ref, alt, ":")
        variant = pc.if_else(unnamed, spelt, variant)
    return pa.table([chroms, sites["pos"], variant, ref, alt], schema=SITES)


class Part(NamedTuple):
    """A row group of one of a store's files."""

    file: int
    group: int
    region: Region


class Store:
    """The stores of one source of genotypes, such as one for each chromosome."""

    def __init__(self, paths: Sequence[Path]) -> None:
        abouts = [read_about(path) for path in paths]
        self.source: str = abouts[0]["source"]
        self.samples: list[str] = abouts[0]["samples"]
        self._columns = []  # each file's place for each of `samples`
        for about in abouts:
            if differing := sorted(set(about["samples"]) ^ set(self.samples)):
                raise InputError(f"{about['source']} and {self.source} differ in their samples, such as {differing[0]}")
            place = {sample: column for column, sample in enumerate(about["samples"])}
            self._columns.append(np.array([place[sample] for sample in self.samples]))
        self._files = [pq.ParquetFile(path) for path in paths]
        self._locks = [Lock() for _ in paths]
        self._parts: dict[str, list[Part]] = {}
        for number, file in enumerate(self._files):
            metadata = file.metadata
            for group in range(metadata.num_row_groups):
                chrom, pos = (metadata.row_group(group).column(column).statistics for column in (0, 1))
                self._parts.setdefault(chrom.min, []).append(Part(number, group, Region(chrom.min, pos.min, pos.max)))
        self.chromosomes = list(self._parts)

    def parts(self, region: Region) -> list[Part]:
        """In order of position."""
        parts = self._parts.get(region.chrom, [])
        return sorted((p for p in parts if p.region.overlaps(region)), key=_start)

    def sites(self, part: Part) -> pa.Table:
        return self._read(part, SITES.names)

    def calls(self, part: Part, samples: np.ndarray) -> np.ndarray:
        """Variants × the samples at these places."""
        packed = self._matrix(part, "calls")
        return np.hstack([packed & 15, packed >> 4]).take(self._columns[part.file][samples], axis=1)

    def genotypes(self, part: Part, samples: np.ndarray) -> np.ndarray:
        """Dosages where the file had them, else calls. `calls.alt_counts` decodes either."""
        dosages = self._matrix(part, "dosages")
        if not dosages.size:
            return self.calls(part, samples)
        return dosages.view(np.uint16).take(self._columns[part.file][samples], axis=1)

    def _read(self, part: Part, columns: list[str]) -> pa.Table:
        with self._locks[part.file]:  # Arrow does not promise that threads can share a reader
            return self._files[part.file].read_row_group(part.group, columns, use_threads=False)

    def _matrix(self, part: Part, name: str) -> np.ndarray:
        column = self._read(part, [name])[name].combine_chunks()
        if column.null_count:
            return np.empty(0, np.uint8)
        width = len(column[0].as_py())
        return np.frombuffer(column.buffers()[-1], np.uint8, len(column) * width).reshape(-1, width)


def _start(part: Part) -> int:
    return part.region.start
