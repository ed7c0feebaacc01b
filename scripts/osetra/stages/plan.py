"""What the Snakefile needs to lay out the jobs. It is checked before any job starts, and imports nothing heavy."""

import hashlib
import json
import math
import re
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from osetra import __version__
from osetra.errors import InputError, blame
from osetra.formats.config import CONFIG_PATH, checked_config, load_schema, unknown_name
from osetra.formats.genotypes import companion_files, ld_files
from osetra.formats.lists import read_genes
from osetra.formats.names import Region
from osetra.formats.sheet import BRACES, has_braces, input_files, read_sheet
from osetra.formats.sumstats.layouts import NAMES
from osetra.model.settings import ModelSettings, model_settings

Job = dict[str, Any]  # a stage's own settings and, under "dataset", the cells of the sheet that it uses

MODEL_SETTINGS = [field.name for field in fields(ModelSettings)]
_PAPER_TOP_VARIANTS = 50
_ESCAPED_BRACES = str.maketrans({"{": r"\u007b", "}": r"\u007d"})
_MAX_BATCHES = 16
_BATCH_BYTES = 130_000  # of compressed expression: about a second's work
_GENE_BYTES, _CHROMOSOME_BYTES = 2000, 2_000_000  # of the same, for a pilot run
_GENOME_WIDE_BYTES = 20_000_000  # of QTL statistics: from here on, their windows cover whole chromosomes


def file_name(name: str) -> str:
    """A name that is safe in a path and in a wildcard. Different names stay different, even where case is ignored."""
    return f"{re.sub(r'[^A-Za-z0-9_]+', '_', name)[:60]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def file_stamp(files: list[str]) -> str:
    """Changes with any of the files. Snakemake by itself misses one that was replaced by an older one."""
    states = [(state.st_size, state.st_mtime_ns) for state in map(Path.stat, map(Path, files))]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:12]


def model_of(job: Job) -> ModelSettings:
    return ModelSettings(**{name: job[name] for name in MODEL_SETTINGS})


class Plan:
    def __init__(self, config: dict[str, Any]) -> None:
        settings = checked_config(config)
        with blame(CONFIG_PATH):
            model = model_settings(settings["preset"], **{name: settings.get(name) for name in MODEL_SETTINGS})
            if "region" in settings:
                Region.parse(str(settings["region"]))
            if isinstance(settings.get("genes"), str) and not Path(settings["genes"]).is_file():
                raise InputError(f"genes: no such file: {settings['genes']}; write a list of ids as [id1, id2]")
            for name in ("genes", "gtf"):
                if isinstance(settings.get(name), str) and has_braces(settings[name]):
                    raise InputError(f"{name}: {BRACES}")
            if "gtf" in settings and not Path(settings["gtf"]).is_file():
                raise InputError(f"gtf: no such file: {settings['gtf']}")
        top_variants = _PAPER_TOP_VARIANTS if settings["preset"] == "paper" else 0
        self.settings: dict[str, Any] = {"top_variants": top_variants} | settings | asdict(model)
        self.datasets = {file_name(row["dataset"]): row for row in read_sheet(Path(settings["datasets"]))}
        columns = load_schema("datasets.schema.yaml")["properties"]
        self._file_columns = {name for name, rules in columns.items() if rules.get("files") in ("one", "many")}
        with blame(CONFIG_PATH):
            self._check_statistics()
        self._files: dict[tuple[str, str], list[str]] = {}
        self.genotype_files = {_store_name(f): f for key in self.datasets for f in self.files(key, "genotypes")}
        self._stores = {key: self._plan_stores(key) for key in self.datasets}

    def _check_statistics(self) -> None:
        section = self.settings["statistics"]
        section["datasets"] = {str(name): own for name, own in section["datasets"].items()}
        keys = {row["dataset"]: key for key, row in self.datasets.items() if "summary_statistics" in row}
        for name, own in section["datasets"].items():
            if name not in keys:
                raise InputError(f"statistics.datasets: the sheet has no summary statistics named {name}")
            for role in own.get("columns", {}).keys() - NAMES.keys():
                raise InputError(unknown_name(str(role), list(NAMES), f"key statistics.datasets.{name}.columns."))
        imputation = section["imputation"]
        if (imputation["method"] == "command") != ("{output}" in imputation.get("command", "")):
            raise InputError("statistics.imputation: method `command` and a command with {output} in it go together")
        for name, key in keys.items():
            if "ld" in self.datasets[key] and self.statistics(key)["imputation"]["method"] == "command":
                raise InputError(f"statistics.imputation: a command needs genotypes, and {name} has precomputed LD")

    def statistics(self, key: str) -> dict[str, Any]:
        """The section `statistics` as it applies to one dataset."""
        section = dict(self.settings["statistics"])
        section |= {"columns": {}} | section.pop("datasets").get(self.datasets[key]["dataset"], {})
        method = section["imputation"]["method"]
        if "impute" in section:
            method = "none" if not section.pop("impute") else "command" if method == "command" else "impg"
        row, gaussian = self.datasets[key], self.settings["likelihood"] == "gaussian"
        if method == "auto" and (gaussian or row.get("in_sample_ld") or "ld" in row):
            method = "none"
        # The default model weighs a poorly imputed variant rightly, and needs it: without it, its tags pass for AH.
        least = {"min_r2pred": 0.8 if gaussian else 0.3}
        return section | {"imputation": least | section["imputation"] | {"method": method}}

    def job(self, key: str | None, settings: list[str], columns: list[str] | None = None, **more: Any) -> str:
        """A Job as JSON. Snakemake reruns a job when this changes, so it holds what the stage uses and no more."""
        job = {name: self.settings.get(name) for name in settings} | more | {"version": __version__}
        files = [str(job[name]) for name in ("genes", "gtf") if isinstance(job.get(name), str)]
        if key is not None:
            row = self.datasets[key]
            job["dataset"] = cells = {column: row[column] for column in ["dataset", *(columns or [])] if column in row}
            files += self.files(key, *(column for column in cells if column in self._file_columns))
            files += self.ld_inputs(key) if "ld" in cells else []
        text = json.dumps(job | ({"stamp": file_stamp(files)} if files else {}), sort_keys=True)
        # Snakemake would take braces in a name for a wildcard.
        return re.sub(r'"(?:[^"\\]|\\.)*"', lambda string: string[0].translate(_ESCAPED_BRACES), text)

    def files(self, key: str, *columns: str) -> list[str]:
        for column in columns:  # a pattern is expanded once, not for each of a thousand jobs
            if (key, column) not in self._files:
                self._files[key, column] = input_files(self.datasets[key], column)
        return [file for column in columns for file in self._files[key, column]]

    def gene_files(self) -> list[str]:
        return [self.settings["genes"]] if isinstance(self.settings.get("genes"), str) else []

    def stores(self, key: str) -> list[str]:
        return self._stores[key]

    def _plan_stores(self, key: str) -> list[str]:
        """Datasets that need all of a genotype file share its store. Any other has one of its own, of just its loci.

        So no dataset's store depends on which others there are.
        """
        folder = "work/genotypes" if self._needs_all_genotypes(key) else f"work/{key}/genotypes"
        return [f"{folder}/{_store_name(file)}.parquet" for file in self.files(key, "genotypes")]

    def _needs_all_genotypes(self, key: str) -> bool:
        if "expression" in self.datasets[key]:
            return True
        if "genes" in self.settings or "region" in self.settings or self._input_bytes(key) < _GENOME_WIDE_BYTES:
            return False
        return "gene" in self._roles(key)

    def takes_gtf(self, key: str) -> bool:
        """Only genes without distances need it, so a new annotation reruns no other summary statistics."""
        return "gtf" in self.settings and self._roles(key) & {"gene", "distance"} == {"gene"}

    def _roles(self, key: str) -> set[str]:
        """Of the columns of a dataset's statistics. Of a file that cannot be read, none: `ingest` will say why."""
        from osetra.formats.sumstats.columns import StatisticsFile

        try:
            first = StatisticsFile(Path(self.files(key, "summary_statistics")[0]), self.statistics(key)["columns"])
        except InputError:
            return set()
        return set(first.layout.places)

    def store_inputs(self, store: str) -> list[str]:
        return [str(file) for file in companion_files(Path(self.genotype_files[store]))]

    def ld_inputs(self, key: str) -> list[str]:
        return [str(file) for path in self.files(key, "ld") for pair in ld_files(Path(path)) for file in pair]

    def n_batches(self, key: str) -> int:
        """From the size of the input, which is known before any job has run, so the workflow needs no checkpoint.

        Batches grow in length as they do in number, so that start-up becomes a small part of each. A power of two
        keeps all cores busy to the end.
        """
        size = min(self._input_bytes(key), self._pilot_bytes)
        wanted = 2 ** round(math.log2(max(1, size / _BATCH_BYTES)) / 2)
        return int(self.settings.get("batches") or min(_MAX_BATCHES, wanted))

    def _input_bytes(self, key: str) -> int:
        return sum(Path(file).stat().st_size for file in self.files(key, "expression", "summary_statistics"))

    @cached_property
    def _pilot_bytes(self) -> float:
        genes = self.settings.get("genes")
        if isinstance(genes, str):
            genes = read_genes(Path(genes))
        by_genes = math.inf if genes is None else _GENE_BYTES * len(genes)
        return min(by_genes, _CHROMOSOME_BYTES if "region" in self.settings else math.inf)


def _store_name(file: str) -> str:
    return file_name(Path(file).name + "_" + hashlib.sha256(str(Path(file)).encode()).hexdigest()[:4])
