"""Genuine files. Each expected value comes from pandas or plain string handling, never from the readers."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from prognotype.core.cohort import CohortSize
from prognotype.core.study import ClinicalSpec, CohortSpec, LayerSpec, SampleSheetSpec
from prognotype.core.tumour_stages import without_substages
from prognotype.readers.clinical.outcomes import USABLE, read_outcomes
from prognotype.readers.clinical.patients import read_clinical, read_variables, select_rows
from prognotype.readers.clinical.samples import Linker, read_sample_sheet
from prognotype.readers.cohort.assembly import read_cohort, read_external, survey_cohort
from prognotype.readers.drafting.clinical import draft_covariates, draft_outcome
from prognotype.readers.drafting.document import plain
from prognotype.readers.omics.gdc import read_gdc_sheet
from prognotype.readers.omics.gene_level import read_probe_genes
from prognotype.readers.omics.genes import GeneTable, read_gene_sets, read_gene_table
from prognotype.readers.omics.layers import read_layer
from prognotype.readers.study import load_study
from prognotype.readers.tabular.files import File, Sources
from prognotype.readers.tabular.tables import read_table
from readers.studies import frame, outcomes


@pytest.fixture(autouse=True)
def _in_the_data_folder(real_data, monkeypatch):
    monkeypatch.chdir(real_data)


@pytest.fixture(scope="module")
def genes(real_data):
    return read_gene_table(File.at(str(real_data / "annotation" / "gene_ids.tsv.gz")))


def tsv(path, **options):
    return pd.read_csv(path, sep="\t", **options)


def layer(path, kind, scale, **keys):
    """A TCGA layer's tumours as features by patients, and the reading."""
    spec = LayerSpec(path=str(path), kind=kind, scale=scale, **keys)
    reading = read_layer(Sources("."), spec, Linker(set(), {}, ["01"]), [], GeneTable())
    values = reading.layer.values[: len(reading.tumours)].T
    return pd.DataFrame(values, reading.layer.features, list(reading.tumours)), reading


def drafted(path, id_column):
    """The usable outcomes and the covariates, through the columns that ``init`` finds by itself."""
    table = read_table(File.at(path))
    spec = ClinicalSpec(
        path=path, id=id_column, **plain(draft_outcome(table, None) | draft_covariates(table))
    )
    tables = select_rows(read_clinical(Sources("."), spec, {})[0], spec)
    found, _ = read_outcomes(tables, spec)
    return found[found["step"] == USABLE], read_variables(tables, spec)[0]


def assert_outcomes(found, patients, time, event):
    expected = pd.DataFrame(
        {"time": time.to_numpy(float), "event": event.to_numpy(float)}, patients.to_numpy()
    )
    expected = expected[expected["time"] >= 0].dropna().groupby(level=0).first()
    pd.testing.assert_frame_equal(found[["time", "event"]], expected)


@pytest.mark.parametrize(
    ("name", "patients", "events", "features"),
    [
        ("lihc/study", 329, 112, [1550, 1046, 365]),
        ("lihc/study_wide", 150, 51, [60_483, 1046, 365, 24_776]),
        ("lihc/study_cpg", 370, 130, [509]),
        ("ov/study", 439, 273, [881, 705, 24_174]),
        ("kirc/study", 341, 92, [1556, 1046]),
        ("luad/study", 448, 156, [1555, 1046]),
        ("acc/study", 79, 28, [20_531, 1046]),
    ],
)
def test_the_example_studies(name, patients, events, features):
    # The gene table and sets are the same for all, and slow to read, so one study stands for the others.
    study = load_study(f"{name}.yaml")
    study = study if name == "lihc/study" else study.model_copy(update={"gene_ids": None, "gene_sets": ()})
    reading = read_cohort(study)
    cohort = reading.cohort
    assert (len(cohort.outcome), cohort.outcome.event.sum()) == (patients, events)
    assert [len(own.features) for own in cohort.profiles.layers.values()] == features
    assert study.folds is None or len(reading.folds) == 3 * patients
    assert name != "lihc/study_cpg" or len(cohort.normals["methylation"][0]) == 41


def test_the_liver_external_cohorts(genes):
    study = load_study("lihc/study_wide.yaml")
    reading = read_external(study, "GSE14520", genes)
    people = (
        pd.read_csv("lihc/external/GSE14520_clinical.csv").set_index("Affy_GSM").loc[frame(reading).columns]
    )
    assert (len(people), people["Survival.status"].sum()) == (221, 85)
    np.testing.assert_allclose(outcomes(reading)["time"], people["Survival.months"] * 30.4375)
    values = tsv("lihc/external/GSE14520_54genes.tsv", index_col=0)
    np.testing.assert_allclose(frame(reading).loc[values.index], values[people.index], rtol=1e-6)

    reading = read_external(study, "GSE27150", genes)
    values = tsv("lihc/external/GSE27150_expr.tsv.gz", index_col=0).drop(["40432", "40433"])
    assert (frame(reading).shape, outcomes(reading)["event"].sum()) == ((2461, 81), 28)
    np.testing.assert_allclose(frame(reading).loc[values.index, values.columns], values, rtol=1e-6)


def test_a_series_matrix_with_its_probes():
    path, probes = (
        "lihc/external/GSE14520-GPL571_series_matrix.txt.gz",
        "lihc/external/U133A_probe_symbol.txt",
    )
    mrna = {"path": path, "kind": "mrna", "scale": "log", "to_genes": {"method": "probes", "probes": probes}}
    clinical = load_study("lihc/study_wide.yaml").external["GSE14520"].clinical
    clinical = clinical.model_copy(update={"path": f"lihc/{clinical.path}"})
    survey = survey_cohort(
        Sources("."), CohortSpec(layers={"mrna": mrna}, clinical=clinical), GeneTable(), CohortSize(1, 1)
    )
    assert not survey.problems
    found = frame(survey)
    assert len(found.columns) == 21
    values = tsv(path, comment="!", index_col=0)
    own = tsv(probes, index_col=0)["id"].loc[lambda symbol: symbol == "TP53"].index
    assert len(own) == 2
    np.testing.assert_allclose(found.loc["TP53"], values.loc[own, found.columns].mean(), rtol=1e-6)
    assert read_table(File.at(path)).text("Individual").tolist()[:2] == ["02-407A", "03-050A"]


def test_a_platform_annotation():
    path = "formats/geo/GPL97.annot.gz"
    spec = LayerSpec(path="x", kind="mrna", scale="log", to_genes={"method": "probes", "probes": path})
    found = read_probe_genes(Sources("."), spec.to_genes).set_index("probe")["gene"]
    with gzip.open(path, "rt") as file:
        rows = [line.split("\t") for line in file if line[0] not in "!#^"][1:]
    assert len(rows) == 22_645
    assert found.to_dict() == {
        row[0]: row[2] for row in rows if row[2] and len(set(row[2].split("///"))) == 1
    }
    assert found["200000_s_at"] == "PRPF8"


def test_xena():
    values, reading = layer("formats/xena/KIRC_miRNA_HiSeq_gene.gz", "mirna", "log2p1")
    logged = tsv("formats/xena/KIRC_miRNA_HiSeq_gene.gz", index_col=0)
    assert values.shape == (2048, logged.columns.str.endswith("-01").sum())
    assert len(reading.normals) == logged.columns.str.endswith("-11").sum()
    np.testing.assert_allclose(values, 2 ** logged.loc[values.index, values.columns + "-01"] - 1, rtol=1e-4)

    table = tsv("formats/xena/LIHC_survival.txt.gz")
    assert_outcomes(
        drafted("formats/xena/LIHC_survival.txt.gz", "sample")[0],
        table["_PATIENT"],
        table["OS.time"],
        table["OS"],
    )


def test_firehose():
    path = "formats/firehose/READ.mirnaseq.data.txt"
    table = tsv(path, header=[0, 1], index_col=0)
    for scale, quantity in (("counts", "read_count"), ("linear", "reads_per_million_miRNA_mapped")):
        values, _ = layer(path, "mirna", scale)
        assert values.shape == (705, 6)
        np.testing.assert_allclose(values, table.xs(quantity, axis=1, level=1).loc[values.index], rtol=1e-6)


def test_samples_in_rows_with_unnamed_genes():
    path = "formats/tables/lihc_rsem_samples_in_rows.csv"
    values, reading = layer(path, "mrna", "linear")
    table = pd.read_csv(path, index_col=0).filter(regex=r"^[^?]")
    table = table.T.groupby(lambda name: name.removesuffix(".1")).mean().T
    assert (reading.orientation, values.shape) == ("samples in rows", table.T.shape)
    np.testing.assert_allclose(values.loc[table.columns], table.T, rtol=1e-6)


@pytest.mark.parametrize(
    ("patients", "samples"),
    [
        ("ov_pancan_data_clinical_patient.txt", "ov_pancan_data_clinical_sample.txt"),
        ("study_es_0/data_clinical_patients.txt", "study_es_0/data_clinical_samples.txt"),
    ],
)
def test_cbioportal_clinical_tables(patients, samples):
    patients, samples = f"formats/cbioportal/{patients}", f"formats/cbioportal/{samples}"
    table = tsv(patients, skiprows=4, na_values="[Not Available]")
    event = table["OS_STATUS"].str[0].astype(float)
    assert_outcomes(
        drafted(patients, "PATIENT_ID")[0], table["PATIENT_ID"], table["OS_MONTHS"] * 30.4375, event
    )
    links = read_sample_sheet(
        Sources("."), SampleSheetSpec(path=samples, sample="SAMPLE_ID", patient="PATIENT_ID")
    )
    expected = tsv(samples, skiprows=4).set_index("SAMPLE_ID")["PATIENT_ID"].to_dict()
    assert {sample: link.patient for sample, link in links.items()} == expected


def test_a_cbioportal_matrix():
    path = "formats/cbioportal/study_es_0/data_expression_median.txt"
    values, _ = layer(path, "mrna", "log")
    table = tsv(path, index_col=0).drop(columns="Entrez_Gene_Id").rename(columns=lambda sample: sample[:12])
    assert values.shape == table.shape
    np.testing.assert_allclose(values.loc[table.index, table.columns], table, rtol=1e-6)


def test_gdc_star_files(real_data, tmp_path):
    files = sorted((real_data / "formats" / "gdc_star").glob("*/*.gz"))
    sheet = pd.DataFrame({"File ID": [f.parent.name for f in files], "File Name": [f.stem for f in files]})
    sheet["Case ID"] = [f"TCGA-AA-000{number}" for number in range(3)]
    sheet["Sample ID"], sheet["Sample Type"] = sheet["Case ID"] + "-01A", "Primary Tumor"
    sheet.to_csv(tmp_path / "sheet.tsv", sep="\t", index=False)
    for scale, quantity in (("counts", "unstranded"), ("linear", "tpm_unstranded")):
        values, _ = layer("formats/gdc_star", "mrna", scale, gdc_sample_sheet=str(tmp_path / "sheet.tsv"))
        assert values.shape == (60_660 - 44, 3)
        expected = tsv(files[1], skiprows=1, index_col=0)[quantity]
        np.testing.assert_allclose(values["TCGA-AA-0001"], expected[values.index], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "tissues"), [("2020-02-13", {"tumour": 100, "normal": 49}), ("newer_columns", {"tumour": 450})]
)
def test_gdc_sample_sheets(name, tissues):
    path = f"formats/gdc_tables/gdc_sample_sheet.{name}.tsv"
    sheet = read_gdc_sheet(File.at(path), LayerSpec(path="x", kind="mrna", scale="counts"))
    assert sheet["tissue"].value_counts().to_dict() == tissues
    assert (
        sheet[["file", "sample"]].to_numpy().tolist()
        == tsv(path)[["File Name", "Sample ID"]].to_numpy().tolist()
    )


def test_the_gdc_clinical_table():
    path = "formats/gdc_tables/LIHC_2025_clinical.tsv.gz"
    found, covariates = drafted(path, "cases.submitter_id")
    table = tsv(path, na_values="'--", low_memory=False).query("`diagnoses.diagnosis_is_primary_disease`")
    dead = table["demographic.vital_status"] == "Dead"
    time = table["demographic.days_to_death"].where(dead, table["diagnoses.days_to_last_follow_up"])
    assert_outcomes(found, table["cases.submitter_id"], time, dead)
    assert (len(found), found["event"].sum()) == (376, 132)
    first = table.iloc[0]
    assert covariates["age"][first["cases.submitter_id"]] == first["demographic.age_at_index"]


def test_the_biotab_table():
    found, covariates = drafted("lihc/clinical_biotab.txt", "bcr_patient_barcode")
    table = tsv("lihc/clinical_biotab.txt", skiprows=[1, 2])
    dead = table["vital_status"] == "Dead"
    time = pd.to_numeric(table["death_days_to"].where(dead, table["last_contact_days_to"]), errors="coerce")
    assert_outcomes(found, table["bcr_patient_barcode"], time, dead)
    assert len(table) == len(covariates["stage"]) == 377
    in_stage_three = table["ajcc_pathologic_tumor_stage"].str.contains("III").sum()
    assert (without_substages(covariates["stage"]) == "III").sum() == in_stage_three


def test_copy_number_from_segments_follows_gistic():
    to_genes = {"method": "segments", "genes": "annotation/hg19_genes.tsv.gz"}
    values, reading = layer("ov/cnv_hg19.seg.gz", "cnv", "log", to_genes=to_genes)
    segments = tsv("ov/cnv_hg19.seg.gz")
    assert len(values.columns) == segments["Sample"].str[:15].loc[lambda s: s.str.endswith("-01")].nunique()
    assert len(reading.normals) > 100
    gene = tsv("annotation/hg19_genes.tsv.gz", index_col=0).loc["MYC"]
    around = segments.query(f"Chromosome == 8 and Start <= {gene.txStarts} and End >= {gene.txEnds}")
    around = around[around["Sample"].str[13:15] == "01"][:20]
    np.testing.assert_allclose(
        values.loc["MYC", around["Sample"].str[:12]], around["Segment_Mean"], rtol=1e-6
    )

    gistic = tsv("ov/cnv_gistic.tsv.gz", index_col=0).rename(columns=lambda name: name.replace(".", "-"))
    own = values.corrwith(gistic).dropna()
    strangers = values.corrwith(gistic.set_axis(np.roll(gistic.columns, 1), axis=1)).dropna()
    assert len(own) > 500
    assert own.median() > 0.95
    assert strangers.median() < 0.5


def test_promoter_methylation_from_the_450k_annotation():
    annotation = "annotation/hm450_probe_entrez_region.tsv.gz"
    to_genes = {"method": "promoter", "probes": annotation}
    values, _ = layer("lihc/methylation_cpg.tsv.gz", "methylation", "beta", to_genes=to_genes)
    probes = tsv(annotation, index_col=0, dtype=str).query("GeneGroup == '1'")["eid"].dropna()
    expected = tsv("lihc/methylation_cpg.tsv.gz", index_col=0).groupby(probes).mean()
    assert len(values) > 10
    np.testing.assert_allclose(values, expected[values.columns + "-01"], rtol=1e-5)


@pytest.mark.parametrize("name", ["reactome.gmt", "hallmark.gmt", "wikipathways_entrez.gmt", "go_bp.gmt.gz"])
def test_gene_sets(real_data, genes, name):
    content = (real_data / "gene_sets" / name).read_bytes()
    lines = io.BytesIO(gzip.decompress(content) if name.endswith(".gz") else content).readlines()
    sets = read_gene_sets(File.at(f"gene_sets/{name}"), genes)
    assert len(sets) == len({line.split(b"\t")[0] for line in lines if line.strip().count(b"\t") > 1})
    assert any("TP53" in members for members in sets.values())
