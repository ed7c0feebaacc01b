"""`osetra init`, `demo` and `run`: a project is a folder with config/config.yaml."""

import argparse
import os
from pathlib import Path
from typing import Any

from osetra.bundled import ROOT, WORKFLOW
from osetra.errors import InputError

_STUDIES = ROOT / "resources/studies"
_PASSED_ON = "Targets and other flags, such as --cores 4 or --dry-run, go to Snakemake."


def add_commands(commands: Any) -> None:
    for name, command, meaning in (
        ("demo", _demo, "write the bundled example to DIR and run it"),
        ("init", _init, "write a commented config to DIR: a starter, a published study's, or one for a GTEx download"),
        ("run", _run, "run DIR/config/config.yaml into DIR/results"),
    ):
        runs = command is not _init
        options = commands.add_parser(name, help=meaning, epilog=_PASSED_ON if runs else None, allow_abbrev=False)
        options.add_argument("folder", metavar="DIR", type=Path)
        options.set_defaults(command=command, **({"rest": []} if runs else {}))
        if not runs:
            _add_sources(options)


def _add_sources(options: argparse.ArgumentParser) -> None:
    studies = sorted(path.parent.name for path in _STUDIES.glob("*/config.yaml"))
    source = options.add_mutually_exclusive_group()
    source.add_argument("--study", choices=studies, help="the ready config of one of the papers' analyses")
    source.add_argument(
        "--gtex", metavar="FOLDER", type=_absolute, help="fill the sheet from an unpacked GTEx download"
    )
    gtex = options.add_argument_group("with --gtex")
    gtex.add_argument(
        "--genotypes",
        metavar="FILE",
        type=_absolute,
        help="the donors' genotypes or a reference panel; may have {chrom}",
    )
    gtex.add_argument("--samples", metavar="FILE", type=_absolute, help="the people to take from the genotypes")
    gtex.add_argument("--release", help="v6p, v7, v8, v8.EUR or v10, if FOLDER holds several")


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (resolve would replace a link's name, which tells its format)


def _install(contents: dict[str, bytes], folder: Path) -> None:
    """Write all of these files into a project or none, and never over a file that differs."""
    for name, content in contents.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise InputError(f"{folder / name} exists and would be lost; choose another folder, or use `osetra run`")
    from osetra.formats.files import write_files

    write_files({folder / name: content for name, content in contents.items() if not (folder / name).exists()})


def _init(arguments: argparse.Namespace) -> None:
    folder = arguments.folder
    source = _STUDIES / arguments.study if arguments.study else ROOT / "resources/starter"
    contents = {f"config/{path.name}": path.read_bytes() for path in source.iterdir()}
    if arguments.gtex:
        from osetra.formats.gtex_sheet import gtex_sheet
        from osetra.formats.sheet import sheet_text

        sheet = gtex_sheet(arguments.gtex, arguments.genotypes, arguments.samples, arguments.release)
        contents["config/datasets.tsv"] = sheet_text(sheet.rows).encode()
        contents["config/config.yaml"] += sheet.config_lines().encode()
        message = "\n".join([*sheet.account, f"Check {folder / 'config/datasets.tsv'}"])
    elif flag := next((name for name in ("genotypes", "samples", "release") if getattr(arguments, name)), None):
        raise InputError(f"--{flag} goes with --gtex (see osetra init --help)")
    elif arguments.study:
        message = f"Put the files that {folder / 'config/config.yaml'} lists in {folder / 'data'}"
    else:
        message = f"Add your datasets to {folder / 'config/datasets.tsv'}"
    _install(contents, folder)
    print(f"{message}, then: osetra run {folder}")


def _demo(arguments: argparse.Namespace) -> None:
    files = [path for part in ("config", "resources/example") for path in (ROOT / part).rglob("*") if path.is_file()]
    _install({str(path.relative_to(ROOT)): path.read_bytes() for path in files}, arguments.folder)
    _run(arguments)


def _run(arguments: argparse.Namespace) -> None:
    from osetra.cli.findings import print_findings
    from osetra.cli.launch import launch

    if launch(WORKFLOW / "Snakefile", arguments.folder, arguments.rest):
        print_findings(arguments.folder)
