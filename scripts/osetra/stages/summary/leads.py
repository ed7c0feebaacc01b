"""The strongest rows of summary statistics, before they meet a panel."""

import numpy as np

from osetra.formats.sumstats.reader import Block
from osetra.formats.sumstats.variants import Fate
from osetra.stages.loci import Row


def strength(block: Block) -> np.ndarray:
    """|z| of each row, and -1 for one that is no evidence."""
    values = np.fmax(np.abs(block.rows["z"]), -1)
    if (poor := block.variants["fate"].to_numpy() == Fate.low_info).any():
        values[poor[block.rows["variant"]]] = -1
    return values


def variant_name(variant: Row) -> str:
    spelt = (variant[name] for name in ("chrom", "pos", "other_allele", "effect_allele"))
    return str(variant["variant"] or ":".join(map(str, spelt)))


def lead_of(block: Block) -> Row:
    """The strongest of these rows, if any has a statistic, with the `normal` that `with_lead_p` takes."""
    values = strength(block)
    leads = as_leads(block, np.flatnonzero(values == values.max(initial=0)))
    return lead_columns(min(leads, key=rank)) if leads else {}


def as_leads(block: Block, rows: np.ndarray) -> list[Row]:
    variants = block.variants.take(block.rows["variant"][rows]).to_pylist()
    return [
        variant | {name: column[row].item() for name, column in block.rows.items() if name != "variant"}
        for row, variant in zip(rows.tolist(), variants, strict=True)
    ]


def rank(lead: Row) -> tuple:
    return -abs(lead["z"]), not lead["chrom"], lead["chrom"], lead["pos"], variant_name(lead)


def lead_columns(lead: Row) -> Row:
    return {"lead_variant": variant_name(lead), "lead_z": lead["z"], "normal": lead["normal"]}
