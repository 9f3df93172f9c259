"""Expression cohorts from GEO and HCCDB."""

import re
from typing import NamedTuple

from prognotype.core.errors import InputError
from prognotype.core.kinds import KINDS
from prognotype.core.study import LayerSpec
from prognotype.readers.drafting.clinical import draft_covariates, draft_outcome
from prognotype.readers.drafting.document import Block, Noted, decide
from prognotype.readers.drafting.layers import draft_scale
from prognotype.readers.omics.matrices import read_matrix
from prognotype.readers.public.downloads import Downloader, NotFound
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.sheets import TextSheet, open_sheet
from prognotype.readers.tabular.tables import read_table

GEO = "https://ftp.ncbi.nlm.nih.gov/geo"
GEO_QUERY = "https://www.ncbi.nlm.nih.gov/geo/query/acc.cgi?targ=self&acc={}&form=text&view=full"
HCCDB = "http://lifeome.net/database/hccdb/download"


class Known(NamedTuple):
    """A series whose survival fields are known. ``supplement`` holds them, if the matrix does not."""

    clinical: Block
    platform: str | None = None
    supplement: str | None = None


KNOWN = {
    "GSE14520": Known(
        {"id": "Affy_GSM", "time": "Survival months", "time_unit": "months", "event": "Survival status"}
        | {"keep": {"Tissue Type": ["Tumor"]}},
        platform="GPL3921",
        supplement="GSE14520_Extra_Supplement.txt.gz",
    ),
    "GSE26712": Known(
        {"id": "sample", "time": "survival years", "time_unit": "years", "event": "status"}
        | {"event_value": ["DOD"], "censored_value": ["AWD", "NED"], "endpoint": "disease-specific survival"}
    ),
    "GSE32062": Known(
        {"id": "sample", "time": "os (m)", "time_unit": "months", "event": "death (1)"}, platform="GPL6480"
    ),
    "GSE53963": Known(
        {"id": "sample", "time": "time_fu_months", "time_unit": "months", "event": "vital_status"}
        | {"keep": Noted({"tcga_sampleid": [""]}, "Leaves out the patients who are in TCGA too.")}
    ),
}


def fetch_series(downloader: Downloader, series: str, platform: str | None = None) -> Block:
    """The layer and clinical block of a GEO series. For one that is not known, they are a draft."""
    known = KNOWN.get(series)
    folder = f"{GEO}/series/{_stub(series)}/{series}"
    matrix = _matrix(downloader, folder, series, platform or (known.platform if known else None))
    samples = read_table(matrix)
    platforms = sorted(set(samples.text("platform")))
    if len(platforms) != 1 or not re.fullmatch(r"GPL\d+", platforms[0]):
        raise InputError(f"{matrix.address}: does not name one platform.")
    annotation = _annotation(downloader, platforms[0])
    to_genes = {"method": "probes", "probes": annotation.path.name}
    if known:
        table = downloader.get(f"{folder}/suppl/{known.supplement}") if known.supplement else matrix
        layer = {"path": matrix.path.name, "kind": "mrna", "scale": "log", "to_genes": to_genes}
        return {"layers": {"mrna": layer}, "clinical": {"path": table.path.name} | known.clinical}

    kind = decide(None, "What was measured?", list(KINDS))
    if any(line.startswith("!Series_type") and "Expression profiling" in line for line in _metadata(matrix)):
        kind = Noted("mrna", "GEO calls the series expression profiling.")
    values = read_matrix(matrix, LayerSpec(path=matrix.address, kind="other", scale="log"), lambda labels: 0)
    layer = {"path": matrix.path.name, "kind": kind, "scale": draft_scale(series, values, kind.known, None)}
    clinical = {"path": matrix.path.name, "id": "sample"}
    clinical |= draft_outcome(samples, None) | draft_covariates(samples)
    return {"layers": {kind.known or "omics": layer | {"to_genes": to_genes}}, "clinical": clinical}


def fetch_liri(downloader: Downloader) -> Block:
    """ICGC's LIRI-JP, as HCCDB holds it under the name HCCDB18."""
    patients, samples, matrix = (
        downloader.get(f"{HCCDB}/{name}").path.name
        for name in ("patient/HCCDB18.patient.zip", "sample/HCCDB18.sample.zip", "HCCDB18_mRNA_level3.zip")
    )
    sheet = {"path": samples, "sample": "SAMPLE_ID", "patient": "PATIENT_ID", "tissue": "TYPE"}
    outcome = {"time": "SUR", "time_unit": "months", "event": "STATUS"}
    return {
        "layers": {"mrna": {"path": matrix, "kind": "mrna", "scale": "log", "id_column": "Symbol"}},
        "samples": sheet | {"tumour": ["HCC"], "normal": ["Adjacent"]},
        "clinical": {"path": patients, "id": "PATIENT_ID"} | outcome,
    }


def _stub(accession: str) -> str:
    """GEO's folder of a thousand accessions: GSE14nnn for GSE14520, and GPLnnn for GPL96."""
    return re.sub(r"\d{1,3}$", "nnn", accession)


def _matrix(downloader: Downloader, folder: str, series: str, platform: str | None) -> File:
    stems = [f"{series}-{platform}", series] if platform else [series]
    try:
        return downloader.get(*(f"{folder}/matrix/{stem}_series_matrix.txt.gz" for stem in stems))
    except NotFound as error:
        raise InputError(f"{error} If the series has several platforms, name one with --platform.") from error


def _annotation(downloader: Downloader, platform: str) -> File:
    """Not every platform has an annotation file. Its own record holds the submitter's."""
    curated = f"{GEO}/platforms/{_stub(platform)}/{platform}/annot/{platform}.annot.gz"
    names = (f"{platform}.annot.gz", f"{platform}.soft.txt")
    return downloader.get(curated, GEO_QUERY.format(platform), names=names)


def _metadata(file: File) -> list[str]:
    sheet = open_sheet(file)
    return sheet.geo_metadata if isinstance(sheet, TextSheet) else []
