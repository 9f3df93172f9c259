"""Long tables and instruments' exports give the same layer as a plain matrix."""

import json

import numpy as np
import pandas as pd
import pytest

from prognotype.core.study import LayerSpec
from prognotype.readers.cohort.assembly import read_external
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.new_samples import read_new_samples
from prognotype.readers.study import load_study
from readers.studies import assert_same, frame
from readers.test_meaning import drafted
from runs import prognotype

LONG = {"sample": "sample", "feature": "gene", "value": "value"}


@pytest.fixture
def clean(small):
    return small.read()


def long_form(study):
    return (
        study.matrix.rename_axis(columns="sample")
        .stack()
        .reset_index(name="value")
        .sample(frac=1, random_state=0)
    )


@pytest.mark.parametrize("first", ["sample", "gene"])
def test_a_long_table(small, clean, first):
    rows = long_form(small).set_index(first).reset_index()
    small.layer["path"] = small.table("long.tsv", rows)
    assert "`long: {sample: COLUMN" in small.error()
    small.layer["ignore_columns"] = rows.columns[1]
    assert "its 240 rows have only" in small.error()
    small.layer["long"] = LONG
    assert_same(small.read(), clean)
    small.table("long.tsv", pd.concat([rows, rows]))
    assert "most pairs of 'sample' and 'gene' have several rows" in small.error()


def test_init_drafts_a_long_table(small):
    small.matrix = long_form(small).set_index("sample")
    assert drafted(small)["layers"]["mrna"]["long"] == LONG


def test_an_id_column_that_collapses_most_rows(small):
    small.matrix.index = ["1p36"] * 3 + ["2q11"] * 3
    assert "its 6 rows have only 2 names" in small.error()
    small.layer["merge_repeats"] = True
    np.testing.assert_allclose(frame(small.read()), small.matrix.groupby(level=0).mean(), rtol=1e-6)


def test_several_probes_of_each_gene_are_still_averaged(small):
    values = np.random.default_rng(0).normal(8, 1, (3000, 40)).round(1)
    small.matrix = pd.DataFrame(values, [f"G{n // 3}" for n in range(3000)], small.patients)
    assert len(frame(small.read())) == 1000


@pytest.mark.parametrize(
    "order", [["Code Class", "Name", "Accession"], ["Probe Name", "Accession #", "Class Name"]]
)
def test_nanostring(small, clean, order):
    table = pd.concat([small.matrix, small.matrix[:3].set_axis(["POS_A(128)", "LIG_NEG", "ath-miR159a"])])
    classes = ["Endogenous1"] * 5 + ["Housekeeping", "Positive", "Ligation", "SpikeIn"]
    for name in order[::-1]:
        table.insert(0, name, classes if "Class" in name else table.index if "Name" in name else "NM_1.1")
    small.layer["path"] = small.table("counts.tsv", table)
    assert_same(small.read(), clean)


def test_controls_and_summaries_are_known_by_name(small, clean):
    extra = ["NEG_H", "ERCC-00002", "AFFX-BioB-5_at", "Incubation control 1", "Mean", "P1;CON__P1"]
    small.matrix = pd.concat([small.matrix, small.matrix.set_axis(extra)])
    assert_same(small.read(), clean)


def test_a_row_of_summary_statistics_is_no_feature_and_the_gene_max_is_one(small):
    small.matrix = small.matrix.rename({"GENE0": "MAX", "GENE1": "MAD"})
    clean = small.read()
    assert {"MAX", "MAD"} < set(frame(clean).index)
    spelled = [
        "Std. Dev.",
        "SD",
        "STDEV.S",
        "Variance",
        "Avg",
        "colMeans",
        "Min",
        "N",
        "%CV",
        "1st Qu.",
        "IQR",
    ]
    described = small.matrix.describe().round(2)
    summaries = pd.concat([described, described.loc[["std"] * len(spelled)].set_axis(spelled)])
    summaries.loc["SE"] = small.matrix.sem().round(2)
    small.matrix = pd.concat([small.matrix, summaries])
    assert_same(small.read(), clean)


def test_in_a_layer_of_any_kind_a_summary_is_known_by_its_values(small):
    small.layer["kind"] = "other"
    small.matrix = small.matrix.rename({"GENE0": "Median"})
    small.matrix.loc["Mean"] = small.matrix[1:].mean()
    assert list(frame(small.read()).index) == [*small.matrix.index[1:6], "Median"]


def test_a_model_that_was_trained_with_a_control_still_gets_it(small):
    small.matrix.index = ["POS_A", "POS_B", "MAX", "ERCC1", "GENE4", "GENE5"]
    small.write()
    spec = LayerSpec(path=str(small.folder / "mrna.tsv"), kind="mrna", scale="log")
    features = read_new_samples(spec, ["POS_A", "GENE4"], GeneTable()).layer.features
    assert features.tolist() == ["ERCC1", "GENE4", "GENE5", "MAX", "POS_A"]


@pytest.mark.parametrize("metadata_rows", [0, 2, 100])
def test_gct_1_3(small, clean, metadata_rows):
    metadata = pd.DataFrame("Tumor", [f"field{n}" for n in range(metadata_rows)], small.patients, object)
    metadata[:1] = 7
    table = pd.concat([metadata, small.matrix.astype(object)])
    table.insert(0, "peptides", 3)
    text = f"#1.3\n6\t40\t1\t{metadata_rows}\n" + table.to_csv(sep="\t", index_label="id")
    small.layer["path"] = small.file("x.gct", text)
    reading = small.read()
    assert_same(reading, clean)
    assert not reading.notes


def test_maxquant(small):
    small.layer |= {"kind": "protein", "scale": "linear"}
    small.matrix = (2**small.matrix * 1000).round()
    clean = small.read()
    values = pd.concat([small.matrix, small.matrix[:2].set_axis(["KRT1", "SITE"])])
    quantities = {"Peptides ": values * 0, "Intensity ": values * 3, "LFQ intensity ": values}
    table = pd.concat([part.add_prefix(prefix) for prefix, part in quantities.items()], axis=1)
    table.insert(0, "Peptide counts (all)", ["7"] * 7 + ["7;2"])
    table["Only identified by site"], table["Potential contaminant"] = (
        [""] * 6 + marks for marks in (["", "+"], ["+", ""])
    )
    table["Evidence IDs"] = "1;" * 70_000
    small.layer["path"] = small.table("proteinGroups.txt", table.rename_axis("Protein IDs"), True)
    assert_same(small.read(), clean)
    small.layer["value"] = "Intensity"
    np.testing.assert_allclose(frame(small.read()), 3 * frame(clean))


def test_olink_s_wide_export(small, clean):
    rows = [
        ["Study", "Olink NPX Signature"],
        ["NPX data"],
        ["Panel", *["Olink Oncology"] * 10],
        ["Assay", *small.matrix.index, "Det Ctrl", "Plate ID", "QC Warning", "QC Deviation from median"],
        ["Uniprot ID", *(f"Q{n}" for n in range(6))],
        ["OlinkID", *(f"OID0000{n}" for n in range(6))],
        [],
        *([sample, *values, 1, 1, "Pass", 0.01] for sample, values in small.matrix.items()),
        [],
        ["LOD", *[0.5] * 6],
        ["Missing Data freq.", *["0%"] * 6],
        ["Normalization", *["Intensity"] * 6],
    ]
    small.layer["path"] = small.file("npx.csv", pd.DataFrame(rows).to_csv(sep=";", index=False, header=False))
    reading = small.read()
    assert_same(reading, clean)
    assert not reading.notes


def test_gistic_s_names_for_segments(small):
    genes = pd.DataFrame({"gene": ["A", "B"], "chromosome": ["1", "X"], "start": 10, "end": 20})
    rows = small.matrix[:2].set_axis(["1", "X"]).rename_axis(index="Chromosome", columns="Sample").stack() - 8
    segments = rows.reset_index(name="Seg.CN").assign(**{"Start.bp": 1, "End.bp": 99, "Num.Markers": 5})
    small.matrix = segments.set_index("Sample")
    assert drafted(small)["layers"]["mrna"]["to_genes"]["method"] == "segments"
    small.layer["to_genes"] = {"method": "segments", "genes": small.table("genes.tsv", genes)}
    np.testing.assert_allclose(frame(small.read()), rows.unstack(), rtol=1e-6)


@pytest.mark.parametrize(
    ("corner", "after_header", "after_rows"), [(True, ",", ","), (True, ",", ""), (False, ",", ",")]
)
def test_a_trailing_separator_adds_no_sample(small, clean, capsys, corner, after_header, after_rows):
    header, *rows = small.matrix.to_csv(index_label=None if corner else False).splitlines()
    lines = [header + after_header, *(row + after_rows for row in rows)]
    small.layer["path"] = small.file("x.csv", "\n".join(lines))
    assert_same(small.read(), clean)
    prognotype("inspect", small.write(), "--json")
    assert json.loads(capsys.readouterr().out)["layers"]["mrna"]["samples"] == 40


def test_an_external_cohort_takes_the_same_keys(small, clean):
    long = small.file("long.txt", long_form(small).to_csv(sep=" ", index=False))
    layer = small.layer | {"path": long, "separator": "space", "long": LONG}
    small.clinical["Survival"] = 1 - small.clinical["event"]
    clinical = small.outcome | {"event": "Survival", "event_value": 0}
    small.spec["external"] = {"Other": {"layers": {"mrna": layer}, "clinical": clinical}}
    assert_same(read_external(load_study(small.write()), "Other", GeneTable()), clean)
