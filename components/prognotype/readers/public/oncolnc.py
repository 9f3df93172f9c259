"""Downloads the Cox tables of OncoLnc (Anaya 2016, MIT licence), which serve as an atlas of TCGA."""

from dataclasses import replace
from importlib.resources import files

from prognotype.readers.drafting.document import Block, Noted
from prognotype.readers.public.downloads import Downloader

ONCOLNC = "https://raw.githubusercontent.com/OmnesRes/onco_lnc/e8d20e43026ffe4651bd25783db36cabc2c1519f"
CHECKSUMS = files(__package__) / "oncolnc.sha256"
ADVICE = "Name every TCGA cancer with patients in this study or its external cohorts, such as [LIHC]."


def fetch_atlas(downloader: Downloader, folder: str, leave_out: list[str]) -> Block:
    """Fill ``folder``, under the downloader's own, as OncoLnc is laid out. Returns the study's key."""
    for sha256, path in map(str.split, CHECKSUMS.read_text(encoding="utf-8").splitlines()):
        target = downloader.folder / folder / path
        one = replace(downloader, folder=target.parent, records={})
        one.get(f"{ONCOLNC}/{path}", sha256=sha256)
        downloader.records[target.relative_to(downloader.folder).as_posix()] = one.records[target.name]
    return {"atlas": {"path": folder, "leave_out": Noted(leave_out, ADVICE)}}
