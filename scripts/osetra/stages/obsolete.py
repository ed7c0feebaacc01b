"""Remove the results that an earlier config asked for and this one does not: no rule would ever refresh them."""

import re
import shutil
from pathlib import Path

# Only names that Osetra itself gives. A user's own files beside them stay.
_DATASET = r"\w*-[0-9a-f]{8}"
_OPTIONAL = {
    "results": r"(harmonisation|colocalisation)\.tsv",
    "results/allelic": r"(summary|ratios|concordance|tss|chromatin|comparisons)\.tsv",
    "results/ld/*": rf"{_DATASET}/\d+",
    "individual": rf"{_DATASET}\.aim_calls\.tsv",
}


def remove_obsolete(wanted: set[str]) -> None:
    for folder, name in _OPTIONAL.items():
        for path in list(Path().glob(f"{folder}/*")):
            if str(path) not in wanted and re.search(rf"/{name}$", str(path)):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                if not any(path.parent.iterdir()):
                    path.parent.rmdir()
