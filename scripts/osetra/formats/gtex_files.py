"""The files of a GTEx download, known by the names that the portal, dbGaP and AnVIL give them."""

import os
import re
from collections.abc import Iterator
from glob import escape
from pathlib import Path
from typing import NamedTuple

from osetra.errors import InputError
from osetra.formats.phenotypes import read_covariates
from osetra.formats.text import find_table

BUILDS = {"v6p": "GRCh37", "v7": "GRCh37", "v8": "GRCh38", "v8.EUR": "GRCh38", "v10": "GRCh38"}

# Each tissue as file names have it, and as the column TISSUE_ID of the allele counts does.
TISSUE_IDS = {
    "Adipose_Subcutaneous": "ADPSBQ",
    "Adipose_Visceral_Omentum": "ADPVSC",
    "Adrenal_Gland": "ADRNLG",
    "Artery_Aorta": "ARTAORT",
    "Artery_Coronary": "ARTCRN",
    "Artery_Tibial": "ARTTBL",
    "Bladder": "BLDDER",
    "Brain_Amygdala": "BRNAMY",
    "Brain_Anterior_cingulate_cortex_BA24": "BRNACC",
    "Brain_Caudate_basal_ganglia": "BRNCDT",
    "Brain_Cerebellar_Hemisphere": "BRNCHB",
    "Brain_Cerebellum": "BRNCHA",
    "Brain_Cortex": "BRNCTXA",
    "Brain_Frontal_Cortex_BA9": "BRNCTXB",
    "Brain_Hippocampus": "BRNHPP",
    "Brain_Hypothalamus": "BRNHPT",
    "Brain_Nucleus_accumbens_basal_ganglia": "BRNNCC",
    "Brain_Putamen_basal_ganglia": "BRNPTM",
    "Brain_Spinal_cord_cervical_c-1": "BRNSPC",
    "Brain_Substantia_nigra": "BRNSNG",
    "Breast_Mammary_Tissue": "BREAST",
    "Cells_Cultured_fibroblasts": "FIBRBLS",
    "Cells_EBV-transformed_lymphocytes": "LCL",
    "Cells_Transformed_fibroblasts": "FIBRBLS",
    "Colon_Sigmoid": "CLNSGM",
    "Colon_Transverse": "CLNTRN",
    "Esophagus_Gastroesophageal_Junction": "ESPGEJ",
    "Esophagus_Mucosa": "ESPMCS",
    "Esophagus_Muscularis": "ESPMSL",
    "Heart_Atrial_Appendage": "HRTAA",
    "Heart_Left_Ventricle": "HRTLV",
    "Kidney_Cortex": "KDNCTX",
    "Liver": "LIVER",
    "Lung": "LUNG",
    "Minor_Salivary_Gland": "SLVRYG",
    "Muscle_Skeletal": "MSCLSK",
    "Nerve_Tibial": "NERVET",
    "Ovary": "OVARY",
    "Pancreas": "PNCREAS",
    "Pituitary": "PTTARY",
    "Prostate": "PRSTTE",
    "Skin_Not_Sun_Exposed_Suprapubic": "SKINNS",
    "Skin_Sun_Exposed_Lower_leg": "SKINS",
    "Small_Intestine_Terminal_Ileum": "SNTTRM",
    "Spleen": "SPLEEN",
    "Stomach": "STMACH",
    "Testis": "TESTIS",
    "Thyroid": "THYROID",
    "Uterus": "UTERUS",
    "Vagina": "VAGINA",
    "Whole_Blood": "WHLBLD",
}

# A browser saves a file of the cloud bucket with its folders at the start of its name.
_PREFIX = r"(?:GTEx_Analysis.*[_-])?"
_TISSUE = rf"{_PREFIX}(?P<tissue>{'|'.join(TISSUE_IDS)})(?:_Analysis)?"
_OF_RELEASE = rf"{_TISSUE}\.(?P<release>v6p|v7|v8|v8\.EUR|v10)\."
_GTEX_VCF = r"\.(?:vcf|bcf)"
_PHASED = r"(?P<best>\.SHAPEIT2_phased(?:\.MAF01)?)?"

# Kind, the releases that it serves if the name does not tell, and the name without .gz. Of two files, that with the
# longer `best` is taken: phased genotypes, and counts that WASP freed of mapping bias.
_NAMES = [
    ("expression", "", rf"{_OF_RELEASE}normalized[._]expression\.bed"),
    ("covariates", "", rf"{_OF_RELEASE}covariates\.txt"),
    ("egenes", "", rf"{_OF_RELEASE}e[gG]enes\.txt"),
    ("all-pairs", "", rf"{_OF_RELEASE}(?:all_snpgene_pairs|allpairs)(?:\.chr(?P<chrom>\d\d?|X))?\.(?:txt|parquet)"),
    ("all-pairs", "", rf"{_TISSUE}\.allpairs\.txt"),
    ("significant pairs", "", rf"{_OF_RELEASE}(?:eQTLs\.)?signif_\w*pairs\.(?:txt|parquet)"),
    ("genotypes", "v6p", rf".*_450Indiv_chr1to22(?P<best>_phased)?_genot_imput_\w+_ConstrVarIDs{_GTEX_VCF}"),
    ("genotypes", "v7", rf".*_v7_WholeGenomeSeq_635Ind_\w+_PLINKQC{_GTEX_VCF}"),
    ("genotypes", "v8 v8.EUR", rf".*_v8_WholeGenomeSeq_838Indiv_Analysis_Freeze{_PHASED}{_GTEX_VCF}"),
    ("genotypes", "v10", rf".*_v9_WholeGenomeSeq_953Indiv{_PHASED}{_GTEX_VCF}"),
    ("allele counts", "v6p v7", r"(?P<donor>GTEX-\w+)\.ase_table\.tsv"),
    ("allele counts", "v8 v8.EUR", r"(?P<donor>GTEX-\w+)\.v8(?P<best>\.wasp_corrected)?\.ase_table\.tsv"),
    ("allele counts", "v10", r"(?P<donor>GTEX-\w+)\.v10(?P<best>\.wasp_corrected)?\.ase_table\.tsv"),
    ("haplotype counts", "v8 v8.EUR", r"phASER(?P<best>_WASP)?_GTEx_v8_matrix\.gw_phased\.txt"),
    ("sample attributes", "v8 v8.EUR", r".*v8_Annotations_SampleAttributesDS\.txt"),
    ("GTF", "v6p", r"gencode\.v19\.genes\.v6p_model\.patched_contigs\.gtf"),
    ("GTF", "v7", r"gencode\.v19\.genes\.v7\.patched_contigs\.gtf"),
    ("GTF", "v8 v8.EUR", r"gencode\.v26\.GRCh38\.genes\.gtf"),
    ("GTF", "v10", r"gencode\.v39\.GRCh38\.genes\.gtf"),
]
_DBGAP_COUNTS = {"phe000014": "v6p", "phe000024": "v7"}  # only the folder tells these two apart
_OTHER_TRAITS = r"(?<![A-Za-z])(?:s|ie|is|apa)QTL"  # such a folder's covariates are not those of expression
_ARCHIVE = r"\.(?:tar|tar\.gz|tgz|zip|ncbi_enc)$"
_ARCHIVED = {
    "expression": "expression_(?:matrices|EUR)",
    "covariates": "eQTL_covariates|expression_EUR",
    "egenes": r"_eQTL(?:_EUR)?\.",
    "all-pairs": "all.associations",
    "genotypes": "genotype-calls-vcf",
    "allele counts": "_ASE_(?:WASP_)?counts|matrixfmt-ase",
}


class GtexFile(NamedTuple):
    path: Path
    kind: str  # "archive" or "other" for a file that no release can use
    releases: tuple[str, ...] = ()
    tissue: str = ""
    cell: str = ""  # for the sheet: the path, or the pattern that it shares with other chromosomes or donors
    chrom: str = ""
    rank: int = 0


def find_files(folder: Path) -> list[GtexFile]:
    if not folder.is_dir():
        advice = "; unpack it, and name the folder" if re.search(_ARCHIVE, folder.name) else ""
        raise InputError(f"{folder}: no such folder{advice}")
    return [_identified(path, str(path.relative_to(folder))) for path in _walk(folder)]


def archived_kinds(archive: Path) -> set[str]:
    return {kind for kind, pattern in _ARCHIVED.items() if re.search(pattern, archive.name)}


def read_design(path: Path) -> tuple[int, int]:
    """The numbers of donors and of covariates in a table of covariates."""
    table = find_table(path, lambda fields: any(map(is_gtex_id, fields[1:])), "header with GTEx's donors")
    donors, values = read_covariates(path, set(filter(is_gtex_id, table.first)))
    return len(donors), len(values)


def is_gtex_id(sample: str) -> bool:
    return sample.startswith("GTEX-")


def _walk(folder: Path) -> Iterator[Path]:
    """Each file once, also through links. Hidden ones are left out, and so are indexes and unzipped copies."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    seen: set[Path] = set()

    def is_new(path: Path) -> bool:
        if path.name.startswith(".") or not path.exists() or (real := path.resolve()) in seen:
            return False
        seen.add(real)
        return True

    seen.add(folder.resolve())
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in sorted(folders) if is_new(Path(parent, name))]
        copies = {name.removesuffix(".gz") for name in names if name.endswith(".gz")}
        wanted = (name for name in sorted(names) if name not in copies and not name.endswith((".tbi", ".csi")))
        yield from filter(is_new, (Path(parent, name) for name in wanted))


def _identified(path: Path, place: str) -> GtexFile:
    if re.search(_ARCHIVE, path.name):
        return GtexFile(path, "archive")
    for kind, releases, pattern in _NAMES:
        if not (match := re.fullmatch(rf"{pattern}(?:\.gz)?", path.name)):
            continue
        parts, cell = match.groupdict(""), str(path)
        if "tissue" in parts:
            if re.search(_OTHER_TRAITS, place):
                break
            releases = parts.get("release") or _release_of_pairs(path)
        if parts.get("chrom"):
            cell = str(path.with_name(path.name[: match.start("chrom")] + "{chrom}" + path.name[match.end("chrom") :]))
        if "donor" in parts:
            cell = f"{escape(str(path.parent))}/GTEX-*{path.name.removeprefix(parts['donor'])}"
            releases = next((release for name, release in _DBGAP_COUNTS.items() if name in str(path)), releases)
        tissue, chrom, best = (parts.get(name, "") for name in ("tissue", "chrom", "best"))
        return GtexFile(path, kind, tuple(releases.split()), tissue, cell, chrom, len(best))
    return GtexFile(path, "other")


def _release_of_pairs(path: Path) -> str:
    """v7 and v8 give their all-pairs files the same names, but their variants' ids end with the build."""
    builds = {"_b37": "v7", "_b38": "v8"}
    table = find_table(
        path, lambda fields: len(fields) > 1 and fields[1][-4:] in builds, "row with an id such as chr1_666028_G_A_b38"
    )
    return builds[table.first[1][-4:]]
