"""However a table is saved, it gives the result of the clean file, or an error that names the place."""

import bz2
import gzip
import zipfile

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from prognotype.readers.omics.values import ARROW_COLUMNS
from prognotype.readers.tabular.files import BLOCK_CHARACTERS
from readers.studies import Small, assert_same, barcodes, frame, outcomes

STYLES = st.fixed_dictionaries(
    {
        "container": st.sampled_from(["txt", "csv.gz", "TSV.GZ", "txt.bz2", "zip", "xlsx", "parquet"]),
        "separator": st.sampled_from("\t,;"),
        "decimal": st.sampled_from(".,"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([0, 1, 2]),
        "top": st.sampled_from(["", "\ufeff", "Export of March\n\n", "# made by a script, version 2\n"]),
    }
)


def save(table, path, container, separator, decimal, line_end, quoting, top):
    path = path.with_suffix(f".{container}")
    if container == "xlsx":
        table.to_excel(path, index=False)
    elif container == "parquet":
        table.to_parquet(path)
    else:
        text = top + table.to_csv(sep=separator, decimal=decimal, quoting=quoting, index=False)
        content = text.replace("\n", line_end).encode()
        if container == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("table.txt", content)
        else:
            packer = {"gz": gzip.compress, "bz2": bz2.compress, "txt": bytes}
            path.write_bytes(packer[container.lower().split(".")[-1]](content))
    return path.name


@settings(phases=[Phase.generate])  # Shrinking a failure would write thousands of files.
@given(STYLES, STYLES, st.booleans(), st.sampled_from([str.lower, str.upper, str]), st.integers(0, 99))
def test_separator_orientation_order_case_and_compression_change_nothing(
    tmp_path_factory, matrix_style, clinical_style, in_rows, case, seed
):
    study = Small(tmp_path_factory.mktemp("study"), barcodes(), seed)
    study.outcome["covariates"] = {"age": "age"}
    study.matrix.columns += "-01A"
    study.matrix[study.patients[0] + "-01B"] = 1.5
    study.matrix.iloc[2, 5] = np.nan
    clean = study.read()

    matrix = study.matrix.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    matrix = matrix.rename(columns=lambda barcode: f" {case(barcode)}")
    matrix = matrix.T.rename_axis("sample") if in_rows else matrix
    clinical = study.clinical.sample(frac=1, random_state=seed).rename(columns=lambda name: f"{case(name)} ")
    study.layer["path"] = save(matrix.reset_index(), study.folder / "other", **matrix_style)
    study.outcome["path"] = save(clinical, study.folder / "people", **clinical_style)
    assert_same(study.read(), clean)


def test_the_clean_file_gives_its_own_values(small):
    reading = small.read()
    np.testing.assert_array_equal(frame(reading), small.matrix.astype(np.float32))
    assert outcomes(reading)["time"].tolist() == small.clinical["time"].tolist()
    assert outcomes(reading)["event"].sum() == 20


EDITS = {
    "empty rows": lambda text: text.replace("\n", "\n\n  \n\t\t\n", 3),
    "a comment below": lambda text: text + "# checked in May\n",
    "export details": lambda text: "Exported by\tLab 3\nDate\t2024-01-05\n\n" + text,
    "an empty last column": lambda text: text.replace("\n", "\t\n"),
    "no final line end": lambda text: text.rstrip("\n"),
    "a header that starts with #": lambda text: "#" + text,
    "spaces around cells": lambda text: text.replace("\t", " \t\u00a0"),
    "a code fence": lambda text: f"```\n{text}```\n",
}


@pytest.mark.parametrize("edit", EDITS)
def test_clutter_around_a_table_changes_nothing(small, edit):
    clean = small.read()
    for spec in (small.layer, small.outcome):
        text = (small.folder / spec["path"]).read_text()
        spec["path"] = small.file("edited_" + spec["path"], EDITS[edit](text))
    assert_same(small.read(), clean)


def test_matrices_as_r_writes_them(small):
    clean = small.read()
    small.layer["path"] = small.file(
        "no_corner.txt", small.matrix.to_csv(sep="\t", index_label=False, quoting=2)
    )
    assert_same(small.read(), clean)
    small.layer["path"] = small.file("numbered.csv", small.matrix.reset_index().to_csv())
    assert_same(small.read(), clean)


def test_a_matrix_without_its_names(small):
    small.layer["path"] = small.table("nameless.tsv", small.matrix)
    assert "its first column, 'P00', holds values" in small.error()
    small.file("nameless.tsv", small.matrix.to_csv(header=False))
    assert "line 1: holds values where the column names should be" in small.error()


def test_a_table_with_a_patient_in_each_column(small):
    clean = small.read()
    small.outcome["path"] = small.table(
        "turned.tsv", small.clinical.set_index("patient").T.rename_axis("patient"), True
    )
    assert_same(small.read(), clean)


@pytest.mark.parametrize("sparse", [False, True])
def test_anndata_gives_both_the_layer_and_the_clinical_table(small, sparse):
    clean = small.read()
    values = small.matrix.T.to_numpy()
    data = anndata.AnnData(values * 0, obs=small.clinical.set_index("patient"), var=small.matrix[[]])
    data.layers["logged"] = scipy.sparse.csr_matrix(values) if sparse else values
    data.write_h5ad(small.folder / "all.h5ad")
    small.outcome["path"] = small.layer["path"] = "all.h5ad"
    small.layer["value"] = "logged"
    assert_same(small.read(), clean)
    small.layer["value"] = "raw"
    assert "'logged'" in small.error()


@pytest.mark.parametrize("in_rows", [False, True])
def test_a_file_of_several_blocks_with_one_untidy_cell(small, in_rows):
    genes = [f"G{number:05}" for number in range(24_000)]
    values = np.random.default_rng(1).integers(100, 999, (len(genes), 40)) / 100
    matrix = pd.DataFrame(values, genes, small.patients)
    matrix.iloc[-1, -1] = np.nan
    text = (matrix.T if in_rows else matrix).to_csv(sep="\t", na_rep=" n/a")
    assert len(text) > BLOCK_CHARACTERS
    assert len(genes) > ARROW_COLUMNS
    small.layer["path"] = small.file("large.tsv", text)
    np.testing.assert_array_equal(frame(small.read()), matrix.astype(np.float32))
    small.file("large.tsv", text.replace(" n/a", "low"))
    assert f"line {41 if in_rows else 24_001} " in small.error()


def test_a_workbook_with_several_sheets_needs_the_sheet_named(small):
    clean = small.read()
    with pd.ExcelWriter(small.folder / "book.xlsx") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="Notes")
        small.matrix.to_excel(book, sheet_name="Log values", startrow=2, startcol=1)
        pd.DataFrame().to_excel(book, sheet_name="Blank")
    small.layer["path"] = "book.xlsx"
    assert "`sheet:` from 'Notes', 'Log values'." in small.error()
    small.layer["sheet"] = "log values"
    assert_same(small.read(), clean)


def test_annotation_columns_are_listed_until_the_study_ignores_them(small):
    clean = small.read()
    small.matrix.insert(0, "biotype", "coding")
    small.matrix["remark"] = "fine"
    assert "hold text, not values: 'biotype', 'remark'" in small.error()
    small.layer["ignore_columns"] = ["Biotype", "remark"]
    assert_same(small.read(), clean)
    small.layer["id_column"] = "protein"
    assert "no column 'protein'" in small.error()


@pytest.mark.parametrize("marker", ["", "NA", "#N/A", "[Not Available]", "'--", "NaN", "n/a"])
def test_markers_of_missing_values(small, marker):
    small.matrix = small.matrix.astype(object)
    small.matrix.loc["GENE1", "P03"] = marker
    small.set("age", 4, marker)
    small.set("time", 5, marker)
    small.outcome["covariates"] = {"age": "age"}
    reading = small.read()
    assert frame(reading).isna().stack().loc[lambda gap: gap].index.tolist() == [("GENE1", "P03")]
    assert np.flatnonzero(reading.cohort.profiles.covariates["age"].isna()).tolist() == [4]
    assert reading.removed["patient"].tolist() == ["P05"]


@pytest.mark.parametrize("cell", ["high", "inf", "-Infinity", "1e99", "1.2.3", "0x10"])
def test_text_or_infinity_in_a_numeric_cell(small, cell):
    small.matrix = small.matrix.astype(object)
    small.matrix.loc["GENE2", "P07"] = cell
    small.set("time", 8, cell)
    message = small.error()
    assert f"mrna.tsv, line 4 ('GENE2'), column 'P07': '{cell}' is not a finite number" in message
    assert f"clinical.tsv, line 10, column 'time': '{cell}' is not a finite number" in message


def test_infinity_in_parquet(small):
    small.matrix.loc["GENE2", "P07"] = -np.inf
    small.matrix.to_parquet(small.folder / "mrna.parquet")
    small.layer["path"] = "mrna.parquet"
    assert "row 'GENE2', column 'P07': the value is infinite" in small.error()


@pytest.mark.parametrize("name", ["x.tsv", "x.tsv.gz", "x.xlsx", "x.parquet", "x.h5ad", "x.zip"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE HTML><html><body>Not found</body></html>", "a web page"),
        (b"", "empty"),
    ],
)
def test_what_a_failed_download_leaves(small, name, content, cause):
    (small.folder / name).write_bytes(content)
    small.layer["path"] = name
    assert f"{name}: " in small.error()
    assert cause in small.error()


@pytest.mark.parametrize(
    ("field", "value"), [("flag_bits", 1), ("compress_type", 9)], ids=["locked", "deflate64"]
)
def test_a_zip_file_that_cannot_be_unpacked(small, field, value):
    with zipfile.ZipFile(small.folder / "mrna.zip", "w") as archive:
        archive.writestr("mrna.csv", small.matrix.to_csv())
        setattr(archive.getinfo("mrna.csv"), field, value)
    small.layer["path"] = "mrna.zip"
    assert "mrna.zip: needs a password, or is packed in a way that cannot be read. Unpack it" in small.error()


def test_a_workbook_with_a_password_is_not_called_damaged(small):
    (small.folder / "clinic.xlsx").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504))
    small.outcome["path"] = "clinic.xlsx"
    assert "clinic.xlsx: has a password" in small.error()


@pytest.mark.parametrize("name", ["cut.tsv", "cut.tsv.gz", "cut.xlsx", "cut.parquet"])
def test_a_truncated_file(small, name):
    style = {"separator": "\t", "decimal": ".", "line_end": "\n", "quoting": 0, "top": ""}
    container = {"cut.tsv": "txt"}.get(name, name.partition(".")[2])
    path = small.folder / save(small.matrix.reset_index(), small.folder / "cut", container, **style)
    path.write_bytes(path.read_bytes()[:-100])
    small.layer["path"] = path.name
    message = small.error()
    assert path.name in message
    assert "cut off" in message or "not a readable Parquet file" in message


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:-6], "line 41: has 3 cells where the header has 4"),
        (lambda text: text.replace("P05\t", "P05\t\t"), "line 7: has 5 cells where the header has 4"),
        (lambda text: text.replace("P05\t", '"P05\t'), "line 7: a quotation mark"),
        (
            lambda text: text.replace("\tage", "\tTime", 1).replace("\ttime", "\tTIME", 1),
            "2 different columns",
        ),
        (lambda text: text.replace("event", "evnt"), "no column 'event'. Did you mean 'evnt'?"),
        (lambda text: text.partition("\n")[0], "has a header and no rows"),
    ],
)
def test_a_broken_clinical_table(small, edit, cause):
    text = small.clinical.to_csv(sep="\t", index=False)
    small.outcome["path"] = small.file("broken.tsv", edit(text[:-1] + "00\n")[:-1] + "\n")
    assert cause in small.error()


def test_text_in_another_encoding_is_named(small):
    small.clinical["town"] = "Köln"
    (small.folder / "latin.csv").write_bytes(small.clinical.to_csv().encode("cp1252"))
    small.outcome["path"] = "latin.csv"
    assert "latin.csv: not UTF-8 text" in small.error()


def test_all_problems_come_in_one_message(small):
    small.layer["scale"] = "beta"
    small.spec["layers"]["mirna"] = {"path": "absent.tsv", "kind": "mirna", "scale": "counts"}
    small.outcome |= {"time": "weeks", "covariates": {"sex": "gender"}}
    small.spec["gene_sets"] = ["absent.gmt"]
    message = small.error()
    assert message.startswith("5 problems:")
    for part in ("declared as beta", "absent.tsv", "'weeks'", "'gender'", "absent.gmt"):
        assert part in message
