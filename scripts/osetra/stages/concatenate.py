"""Join the tables of all batches, one in memory at a time."""

from pathlib import Path

from osetra.formats.tables import conform, joint_schema, read_parquet, write_parquet_and_tsv, write_tsv
from osetra.stages.plan import Job


def run(job: Job, parts: list[Path], tsv: Path, parquet: Path | None = None) -> None:
    schema = joint_schema(parts)
    tables = (conform(read_parquet(part), schema) for part in parts)
    if parquet is None:
        write_tsv(tsv, schema, tables)
    else:
        write_parquet_and_tsv(parquet, tsv, schema, tables, {"settings": job})
