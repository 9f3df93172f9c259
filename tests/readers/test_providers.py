"""Providers' layouts, written here by hand."""

import gzip

import numpy as np
import pandas as pd
import pytest

from prognotype.core.errors import InputError
from prognotype.core.study import LayerSpec
from prognotype.readers.cohort.assembly import read_external
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.new_samples import read_new_samples
from prognotype.readers.study import load_study
from readers.mirror import series_matrix
from readers.studies import assert_same, frame, outcomes


@pytest.mark.parametrize(
    ("above", "below"),
    [
        (
            "#Patient Identifier\tTime\tEvent\tAge\n#Id\tDays\tDied\tYears\n"
            "#STRING\tNUMBER\tSTRING\tNUMBER\n#1\t1\t1\t1\n",
            "",
        ),
        ("", "bcr_patient_barcode\tdays\tvital_status\tage\nCDE_ID:2673794\tCDE_ID:\tCDE_ID:5\tCDE_ID:2\n"),
        ("", "Composite Element REF\tvalue\tvalue\tvalue\n"),
    ],
    ids=["cbioportal", "biotab", "firehose"],
)
def test_extra_header_rows(tcga, above, below):
    clean = tcga.read()
    header, _, body = tcga.clinical.to_csv(sep="\t", index=False).partition("\n")
    tcga.outcome["path"] = tcga.file("provider.txt", f"{above}{header}\n{below}{body}")
    assert_same(tcga.read(), clean)


def test_cbioportal_matrix_falls_back_on_the_entrez_id(tcga):
    tcga.matrix = tcga.matrix.set_axis(pd.Index(["A", "", "C", "D", "E", "F"], name="Hugo_Symbol"))
    tcga.matrix.insert(0, "Entrez_Gene_Id", range(10, 16))
    reading = tcga.read()
    assert list(frame(reading).index) == ["?|11", "A", "C", "D", "E", "F"]
    assert not reading.notes


def test_firehose_gives_the_quantity_on_the_declared_scale(tcga):
    counts = (2**tcga.matrix).round()
    quantities = {
        "read_count": counts,
        "reads_per_million_miRNA_mapped": counts / 4,
        "cross-mapped": counts.map(lambda _: "N"),
    }
    table = pd.concat(quantities, axis=1).swaplevel(axis=1).sort_index(axis=1)
    lines = [
        ["Hybridization REF", *table.columns.get_level_values(0)],
        ["miRNA_ID", *table.columns.get_level_values(1)],
    ]
    text = "".join("\t".join(line) + "\n" for line in lines) + table.to_csv(sep="\t", header=False)
    tcga.layer["path"] = tcga.file("firehose.txt", text)
    for scale, expected in (("counts", counts), ("linear", counts / 4)):
        tcga.layer["scale"] = scale
        np.testing.assert_array_equal(frame(tcga.read())[tcga.patients], expected)
    tcga.layer["scale"] = "log"
    assert "`value:` from 'cross-mapped', 'read_count'" in tcga.error()


def test_a_series_matrix_gives_values_and_characteristics_that_do_not_line_up(small):
    clean = small.read()
    about = small.clinical.set_index("patient").rename(columns={"event": "status"})
    about.insert(0, "substage", ["b", None] * 20)
    text = series_matrix(small.matrix, about, "GPL1", channel=2)
    small.layer["path"] = small.outcome["path"] = small.file("series.txt", text)
    small.outcome |= {"id": "sample", "event": "status"}
    assert_same(small.read(), clean)
    small.file("series.txt", text.removesuffix("!series_matrix_table_end\n"))
    assert "cut off before the line that ends its table" in small.error()


STAR = "# gene-model: v36\ngene_id\tgene_name\tunstranded\ttpm_unstranded\n"
STAR += "N_unmapped\t\t9\t\nE1\tA\t{0}\t{0}.5\nE2\tB\t70\t99\n"
LAYOUTS = {
    "star": ("mrna", "counts", "Gene Expression Quantification", STAR, 1),
    "htseq": ("mrna", "counts", "Gene Expression Quantification", "E1\t{0}\nE2\t70\n__no_feature\t9\n", 1),
    "mirna": (
        "mirna",
        "counts",
        "miRNA Expression Quantification",
        "miRNA_ID\tread_count\tcross-mapped\nE1\t{0}\tN\nE2\t7\tY\n",
        1,
    ),
    "methylation": ("methylation", "beta", "Methylation Beta Value", "E2\tNA\nE1\t{0}e-2\n", 0.01),
    "cnv": (
        "cnv",
        "linear",
        "Gene Level Copy Number",
        "gene_id\tgene_name\tcopy_number\nE1\tA\t{0}\nE2\tB\t\n",
        1,
    ),
}


def gdc_folder(study, layout, newer):
    kind, scale, data_type, text, _ = LAYOUTS[layout]
    rows = [(f"{patient}-01A", patient, "Primary Tumor") for patient in study.patients]
    rows.append((f"{study.patients[0]}-11A", study.patients[0], "Solid Tissue Normal"))
    sheet = pd.DataFrame(rows, columns=["Sample ID", "Case ID", "Sample Type"])
    sheet["File ID"], sheet["File Name"] = "id" + sheet.index.astype(str), "values.txt"
    sheet["Data Type"] = data_type
    for number, folder in enumerate(sheet["File ID"], 1):
        (study.folder / "download" / folder).mkdir(parents=True)
        (study.folder / "download" / folder / "values.txt.gz").write_bytes(
            gzip.compress(text.format(number).encode())
        )
    sheet.loc[len(sheet)] = ["other-01Z", "other", "Primary Tumor", "slide", "slide.svs", "Slide Image"]
    if newer:
        normal = sheet.pop("Sample Type") == "Solid Tissue Normal"
        sheet["Tissue Type"] = np.where(normal, "Normal", "Tumor")
        sheet["Tumor Descriptor"] = np.where(normal, "Not Applicable", "Primary")
    study.layer |= {"path": "download", "kind": kind, "scale": scale}
    study.layer["gdc_sample_sheet"] = study.table("gdc_sample_sheet.tsv", sheet[::-1])


@pytest.mark.parametrize(("layout", "newer"), [(layout, number % 2) for number, layout in enumerate(LAYOUTS)])
@pytest.mark.parametrize("ids", ["small", "tcga"])
def test_a_gdc_download_folder(request, ids, layout, newer):
    study = request.getfixturevalue(ids)
    gdc_folder(study, layout, newer)
    reading, unit = study.read(), LAYOUTS[layout][-1]
    assert list(frame(reading).index) == ["E1", "E2"]
    np.testing.assert_allclose(frame(reading).loc["E1", study.patients], np.arange(1, 41) * unit, rtol=1e-6)
    assert reading.cohort.normals["mrna"][1].values[0, 0] == pytest.approx(41 * unit)
    assert len(reading.inputs) == 3 + 41


def test_an_incomplete_gdc_download(tcga):
    gdc_folder(tcga, "star", newer=False)
    path = tcga.folder / "download" / "id7" / "values.txt.gz"
    path.write_bytes(gzip.compress(STAR.format(1).rpartition("E2")[0].encode()))
    assert "id7/values.txt.gz: its 2 features are not the 3 of" in tcga.error()
    path.unlink()
    assert "lacks 1 of the 41 files in the sample sheet" in tcga.error()


def test_gdc_segment_files_of_tumour_and_normal_pairs(small):
    text = "GDC_Aliquot\tChromosome\tStart\tEnd\tNum_Probes\tSegment_Mean\nuuid\t1\t1\t900\t5\t{}\n"
    (small.folder / "download").mkdir()
    sheet = pd.DataFrame({"File ID": "x", "File Name": [f"{patient}.seg" for patient in small.patients]})
    sheet["Case ID"] = [f"{patient}, {patient}" for patient in small.patients]
    sheet["Sample ID"] = [f"{patient}-N, {patient}-T" for patient in small.patients]
    sheet["Sample Type"] = "Blood Derived Normal, Primary Tumor"
    for number, name in enumerate(sheet["File Name"]):
        small.file(f"download/{name}", text.format(number / 8))
    genes = small.file("genes.csv", "gene,chrom,start,end\nA,1,10,20\n")
    small.layer |= {"path": "download", "kind": "cnv", "gdc_sample_sheet": small.table("sheet.tsv", sheet)}
    small.layer["to_genes"] = {"method": "segments", "genes": genes}
    assert frame(small.read()).loc["A"].tolist() == [number / 8 for number in range(40)]


def test_an_external_cohort_has_lower_minimums(small):
    clinical = small.outcome | {"path": small.table("few.tsv", small.clinical[:10])}
    small.spec["external"] = {"Few": {"layers": {"mrna": dict(small.layer)}, "clinical": clinical}}
    study = load_study(small.write())
    reading = read_external(study, "Few", GeneTable())
    assert outcomes(reading)["event"].sum() == 5
    assert frame(reading).shape == (6, 10)
    small.table("few.tsv", small.clinical[:9])
    with pytest.raises(InputError, match=r"External cohort Few: .*9 patients with 4 events"):
        read_external(study, "Few", GeneTable())


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("in_rows", [False, True])
def test_new_samples_are_oriented_by_the_known_features(small, samples, in_rows):
    matrix = small.matrix.iloc[:, :samples].set_axis(["007", "z", "a"][:samples], axis=1).rename_axis(None)
    path = str(small.folder / small.table("new.tsv", matrix.T if in_rows else matrix, index=True))
    spec = LayerSpec(path=path, kind="mrna", scale="log")
    new = read_new_samples(spec, ["gene1", "GENE2|99", "OTHER"], GeneTable())
    assert new.samples.tolist() == list(matrix.columns)
    np.testing.assert_array_equal(new.layer.values, matrix.T.astype(np.float32))
    with pytest.raises(InputError, match="are in the model's features"):
        read_new_samples(spec, ["OTHER"], GeneTable())
