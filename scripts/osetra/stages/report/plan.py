"""The report's part of the plan. Like `plan`, it is checked before any job starts and imports nothing heavy."""

from pathlib import Path
from typing import Any

from osetra.errors import InputError
from osetra.formats.config import CONFIG_PATH, unknown_name
from osetra.stages.plan import Plan


def gene_list_files(plan: Plan) -> list[str]:
    """Also checks the names that the settings for replication use."""
    section, datasets = plan.settings["report"], [row["dataset"] for row in plan.datasets.values()]
    lists = {entry["name"]: entry for entry in section["gene_lists"]}
    names = datasets + [entry["name"] for entry in section["gene_lists"]]
    if twice := next((name for name in lists if names.count(name) > 1), None):
        raise InputError(f"{CONFIG_PATH}: report.gene_lists: the name {twice} is taken by a dataset or another list")
    for group, members in section["replication"].items():
        place = f"{CONFIG_PATH}: report.replication.{group}"
        for name in members:
            if name not in names:
                raise InputError(f"{place}: {unknown_name(name, names, 'dataset or gene list ')}")
        if all(name in lists and "egenes" not in lists[name] for name in members):
            raise InputError(f"{place}: nothing says which genes were tested; give one of its lists `egenes`")
    files = [entry[kind] for entry in lists.values() for kind in ("ah", "egenes") if kind in entry]
    if missing := next((file for file in files if not Path(file).is_file()), None):
        raise InputError(f"{CONFIG_PATH}: report.gene_lists: no such file: {missing}")
    return files


def sources(plan: Plan, studies: dict[str, str]) -> list[dict[str, Any]]:
    """Where each dataset's z and LD are. Grouped by genotypes, or 44 tissues would name 22 stores each."""
    groups: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for key, row in plan.datasets.items():
        stores = tuple(store.replace(f"work/{key}/", "work/{dataset}/") for store in plan.stores(key))
        groups.setdefault(stores, {})[row["dataset"]] = [studies[key], f"work/{key}/loci.parquet"]
    return [{"stores": stores, "datasets": datasets} for stores, datasets in groups.items()]
