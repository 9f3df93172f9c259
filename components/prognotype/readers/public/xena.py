"""TCGA cohorts from the two hubs of UCSC Xena."""

from collections.abc import Sequence
from typing import NamedTuple

from prognotype.core.errors import InputError
from prognotype.core.kinds import DeclaredScale
from prognotype.readers.drafting.clinical import draft_covariates
from prognotype.readers.drafting.document import Block
from prognotype.readers.drafting.layers import describe_mutations
from prognotype.readers.problems import listing
from prognotype.readers.public.downloads import Downloader
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.tables import read_table

LAYERS = ("mrna", "mirna", "methylation", "cnv", "mutation")


class Hub(NamedTuple):
    """In a dataset's name, {0} is the cohort."""

    address: str
    layers: dict[str, tuple[str, DeclaredScale]]
    survival: str
    clinical: str
    clinical_id: str
    methylation27: str
    probes27: str
    probes450: str
    genes: str


HUBS = {
    "tcga": Hub(
        address="https://tcga.xenahubs.net/download",
        layers={
            "mrna": ("TCGA.{0}.sampleMap/HiSeqV2", "log2p1"),
            "mirna": ("TCGA.{0}.sampleMap/miRNA_HiSeq_gene", "log2p1"),
            "methylation": ("TCGA.{0}.sampleMap/HumanMethylation450", "beta"),
            "cnv": ("TCGA.{0}.sampleMap/Gistic2_CopyNumber_Gistic2_all_data_by_genes", "log"),
            "mutation": ("mc3/{0}_mc3.txt", "binary"),
        },
        survival="survival/{0}_survival.txt",
        clinical="TCGA.{0}.sampleMap/{0}_clinicalMatrix",
        clinical_id="sampleID",
        methylation27="TCGA.{0}.sampleMap/HumanMethylation27",
        probes27="probeMap/illuminaMethyl27K_hg18_gpl8490_TCGAlegacy",
        probes450="probeMap/illuminaMethyl450_hg19_GPL16304_TCGAlegacy",
        genes="probeMap/hugo_gencode_good_hg19_V24lift37_probemap",
    ),
    "gdc": Hub(
        address="https://gdc.xenahubs.net/download",
        layers={
            "mrna": ("TCGA-{0}.star_counts.tsv", "log2p1"),
            "mirna": ("TCGA-{0}.mirna.tsv", "log2p1"),
            "methylation": ("TCGA-{0}.methylation450.tsv", "beta"),
            "cnv": ("TCGA-{0}.gene-level_ascat3.tsv", "linear"),
            "mutation": ("TCGA-{0}.somaticmutation_wxs.tsv", "binary"),
        },
        survival="TCGA-{0}.survival.tsv",
        clinical="TCGA-{0}.clinical.tsv",
        clinical_id="sample",
        methylation27="TCGA-{0}.methylation27.tsv",
        probes27="HM27.hg38.manifest.gencode.v36.probeMap",
        probes450="HM450.hg38.manifest.gencode.v36.probeMap",
        genes="gencode.v36.annotation.gtf.gene.probemap",
    ),
}
# Only ten ovarian samples were run on the 450K array.
ONLY_27K = ("OV",)
# On the TCGA hub, leukaemia's miRNA was sequenced only on the Genome Analyzer.
OTHER_DATASETS = {("tcga", "LAML", "mirna"): "TCGA.{0}.sampleMap/miRNA_GA_gene"}
# The pooled cohorts have no miRNA. GBM has 5 samples on the TCGA hub, and 13 on the GDC hub.
WITHOUT_MIRNA = ("COADREAD", "GBM", "GBMLGG", "LUNG")
# Most melanoma samples are metastases.
SAMPLE_TYPES = {"SKCM": ["01", "06"]}


def fetch_tcga(
    downloader: Downloader,
    cohort: str,
    layers: Sequence[str],
    hub_name: str = "tcga",
    *,
    probes: bool = False,
) -> Block:
    """The layers and clinical block of a cohort such as LIHC. With ``probes``, methylation stays per site."""
    if hub_name not in HUBS:
        raise InputError(f"--hub is {hub_name!r}, but must be one of {listing(HUBS)}.")
    if unknown := [layer for layer in layers if layer not in LAYERS]:
        raise InputError(f"--layers has {listing(unknown)}, but the layers are {listing(LAYERS)}.")
    if "mirna" in layers and cohort in WITHOUT_MIRNA:
        raise InputError(f"Xena has miRNA for few or no patients of TCGA-{cohort}. Leave it out of --layers.")
    hub = HUBS[hub_name]

    def get(dataset: str) -> File:
        address = f"{hub.address}/{dataset.format(cohort)}"
        return downloader.get(address, f"{address}.gz")

    survival, clinical = get(hub.survival), get(hub.clinical)
    blocks: Block = {}
    for layer in layers:
        dataset, scale = hub.layers[layer]
        dataset = OTHER_DATASETS.get((hub_name, cohort, layer), dataset)
        is_27k = layer == "methylation" and cohort in ONLY_27K
        file = get(hub.methylation27 if is_27k else dataset)
        blocks[layer] = {"path": file.path.name, "kind": layer, "scale": scale}
        if is_27k and not probes:
            blocks[layer]["to_genes"] = {"method": "probes", "probes": get(hub.probes27).path.name}
        elif layer == "methylation" and not probes:
            annotation = {"probes": get(hub.probes450).path.name, "genes": get(hub.genes).path.name}
            blocks[layer]["to_genes"] = {"method": "promoter"} | annotation
    outcome = {"id": "sample", "time": "OS.time", "time_unit": "days", "event": "OS"}
    extra = {"extra_tables": [{"path": clinical.path.name, "id": hub.clinical_id, "outcome": False}]}
    covariates = draft_covariates(read_table(clinical, [hub.clinical_id]))
    table = {"path": survival.path.name} | outcome | extra | covariates
    study = {"layers": describe_mutations(blocks), "clinical": table}
    return study | ({"tcga_sample_types": SAMPLE_TYPES[cohort]} if cohort in SAMPLE_TYPES else {})
