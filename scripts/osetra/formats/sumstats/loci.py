"""The GWAS loci that a user gives: a BED file, or a list of leads."""

import re
from pathlib import Path
from typing import NamedTuple

from osetra.errors import InputError
from osetra.formats.names import Region, chromosome
from osetra.formats.sumstats.layouts import NAMES
from osetra.formats.text import TextTable, find_table, has_any

_CHROMOSOME = r"(?i:chr)?(?:\d{1,2}|[XYxy]|MT?)"
_LEADS = ("lead", "bestsnp")  # the second is the PGC's name


class Listed(NamedTuple):
    name: str
    region: Region | None  # None for a lead that is known only by its id
    is_lead: bool


def read_loci(path: Path) -> list[Listed]:
    def starts(fields: list[str]) -> bool:
        return _is_placed(fields) or bool(re.fullmatch(r"\w[\w.:/-]*\d[\w.:/-]*", fields[0]))

    is_header = has_any(*NAMES["variant"], *NAMES["chrom"], *_LEADS)
    table = find_table(path, lambda f: f[0] != "#" and (is_header(f) or starts(f)), "loci or lead variants")
    header = is_header(table.first)
    if header:
        chrom, pos = table.column(*NAMES["chrom"]), table.column(*NAMES["pos"])
        start, end = table.column("start", "chromstart"), table.column("end", "stop", "chromend")
        name = table.column("locus", "name", *_LEADS, *NAMES["variant"])
        places = (
            [chrom, start, end] if None not in (chrom, start, end) else [chrom, pos] if None not in (chrom, pos) else []
        )
        if not places and name is None:
            raise table.error(table.first_line, "a chromosome needs a start and an end, or a position")
    else:
        # The third field of a lead may be its name; that of an interval is its end.
        width = 3 if len(table.first) > 2 and not table.first[2].startswith(("rs", "chr")) else 2
        places = list(range(width)) if _is_placed(table.first) else []
        name = len(places)
    loci: dict[str, Listed] = {}
    for line, fields in table.rows(header):
        if len(fields) <= max([place or 0 for place in places] or [name or 0]):
            raise table.error(line, f"expected {len(table.first)} fields but found {len(fields)}")
        label = fields[name] if name is not None and name < len(fields) and fields[name] != "." else ""
        locus = _locus(table, line, label, [fields[place or 0] for place in places])
        if loci.setdefault(locus.name, locus) != locus:
            raise table.error(line, f"two different loci are named {locus.name}")
    if not loci:
        raise InputError(f"{path}: no loci follow the header")
    return list(loci.values())


def _is_placed(fields: list[str]) -> bool:
    return len(fields) > 1 and bool(re.fullmatch(_CHROMOSOME, fields[0]))


def _locus(table: TextTable, line: int, name: str, place: list[str]) -> Listed:
    if not place:
        if not name:
            raise table.error(line, "the lead is empty")
        match = re.fullmatch(rf"({_CHROMOSOME})[:_](\d+)(?:-(\d+)|[:_].*)?", name)
        if not match:
            return Listed(name, None, True)
        place = [match[1], str(int(match[2]) - 1), match[3]] if match[3] else [match[1], match[2]]
    chrom, ends = chromosome(place[0]), table.numbers(line, place[1:])
    start, end = ends[0] + (len(ends) == 2), ends[-1]  # BED counts from 0
    if not 1 <= start <= end < 2**31 or any(re.fullmatch(r"\d+\.(?!0$)\d+", field) for field in place[1:]):
        raise table.error(line, f"{' '.join(place)} is not a position or an interval")
    region = Region(chrom, int(start), int(end))
    is_lead = region.start == region.end
    return Listed(name or (f"{chrom}:{region.start}" if is_lead else region_name(region)), region, is_lead)


def region_name(region: Region) -> str:
    return f"{region.chrom}:{region.start}-{region.end}"
