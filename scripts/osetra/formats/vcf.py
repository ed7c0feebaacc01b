"""VCF and BCF. htslib turns BCF and indexed regions into lines of VCF, so one decoder serves them all."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pysam

from osetra.errors import InputError
from osetra.formats.calls import GenotypeBlock, GenotypeFile
from osetra.formats.files import line_blocks, open_bytes
from osetra.formats.names import Region, chromosome
from osetra.formats.vcf_records import FAULTS, decode

_BLOCK_BYTES = 4 << 20
_MIN_RECORDS = 256  # in a block, however many samples there are


def read_vcf(path: Path, regions: list[Region] | None = None, use_dosages: bool = True) -> GenotypeFile:
    """With an index, only `regions` are decoded; without one, they are ignored."""
    pysam.set_verbosity(0)
    with open_bytes(path) as stream:
        binary = stream.read(3) == b"BCF"
    with open_bytes(path) as stream:
        header = _header(path, _bcf_header(path) if binary else stream)
        first_record = b"" if binary else stream.readline()
    samples = [name.strip() for name in header[-1].decode().rstrip().split("\t")[9:]]
    if not samples:
        raise InputError(f"{path}: the #CHROM line names no samples; VCF columns are separated by tabs")
    has_dosages = any(line.startswith(b"##FORMAT=<ID=DS,") for line in header)
    has_dosages |= b"DS" in b"".join(first_record.split(b"\t")[8:9]).split(b":")
    size = max(_BLOCK_BYTES, 4 * len(samples) * _MIN_RECORDS)

    def texts() -> Iterator[bytes]:
        index = next((i for end in (".csi", ".tbi") if (i := Path(f"{path}{end}")).exists()), None)
        if binary or (index and regions is not None):
            lines = _htslib_lines(path, binary, index, regions if index else None)
            while block := "\n".join(islice(lines, size // (4 * len(samples) + 100))):
                yield block.encode() + b"\n"
        else:
            with open_bytes(path) as stream:
                _header(path, stream)
                yield from line_blocks(stream, size)

    blocks = (b for text in texts() for b in _decode(path, text, len(samples), use_dosages and has_dosages))
    return GenotypeFile(samples, blocks)


def _header(path: Path, lines: Iterable[bytes]) -> list[bytes]:
    header = []
    for line in lines:
        header.append(line.removeprefix(b"\xef\xbb\xbf"))
        if b"\r#CHROM" in line:
            raise InputError(f"{path}: its lines end with a carriage return alone; save it with LF or CRLF")
        if header[-1].startswith(b"#CHROM"):
            return header
        if header[-1].strip() and not header[-1].startswith(b"#"):
            break
    raise InputError(f"{path}: this is not VCF or BCF, or it is truncated: no #CHROM line comes before the records")


def _bcf_header(path: Path) -> list[bytes]:
    try:
        with pysam.VariantFile(str(path)) as bcf:
            return str(bcf.header).encode().splitlines()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: the BCF header is corrupt ({error})") from None


def _htslib_lines(path: Path, binary: bool, index: Path | None, regions: list[Region] | None) -> Iterator[str]:
    try:
        with pysam.VariantFile(str(path)) if binary else pysam.TabixFile(str(path), index=str(index)) as file:
            if regions is None:
                yield from map(str, file)  # type: ignore[arg-type]
                return
            contigs = file.contigs if isinstance(file, pysam.TabixFile) else file.header.contigs
            for contig in map(str, contigs):
                for region in (region for region in regions if region.chrom == chromosome(contig)):
                    for line in map(str, file.fetch(contig, region.start - 1, min(region.end, 2**29 - 1))):
                        if int(line.split("\t", 2)[1]) >= region.start:  # not a deletion that reaches into it
                            yield line
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: the file or its index is truncated or corrupt ({error})") from None


def _decode(path: Path, text: bytes, n_samples: int, with_dosages: bool) -> Iterator[GenotypeBlock]:
    characters, at = np.frombuffer(text, np.uint8), 0
    room = len(text) // (4 * n_samples + 16) + 64
    while at < len(text):
        calls = np.empty((room, n_samples), np.uint8)
        dosages = np.empty((room, n_samples * with_dosages), np.uint16)
        sites, ends = np.empty(128 * room, np.uint8), np.zeros(5 * room + 1, np.int32)
        at, rows, fault = decode(characters, at, calls, dosages, sites, ends)
        if fault:
            # Padding at the ends of lines is too rare for the kernel to look for.
            rest = b"\n".join(map(bytes.rstrip, text[at:].split(b"\n")))
            if len(rest) == len(text) - at:
                place = ":".join(rest[:60].decode(errors="replace").split()[:2])
                raise InputError(f"{path}, record at {place}: {FAULTS[fault]}")
            text, characters, at = rest, np.frombuffer(rest, np.uint8), 0
        if not rows:
            room *= 1 if fault else 2  # for one record with very many or very long alleles
            continue
        fields = pa.StringArray.from_buffers(5 * rows, pa.py_buffer(ends), pa.py_buffer(sites))
        chrom, pos, variant, ref, alt = (fields.take(np.arange(column, 5 * rows, 5)) for column in range(5))
        try:
            fields.validate(full=True)
            table = pa.table(
                {"chrom": chrom, "pos": pc.cast(pos, pa.int32()), "variant": variant, "ref": ref, "alt": alt}
            )
        except pa.ArrowInvalid as error:
            raise InputError(f"{path}: a record has a bad POS, ID or allele ({error})") from None
        yield GenotypeBlock(table, calls[:rows], dosages[:rows] if with_dosages else None)
