"""The gene table, gene sets, exclusion lists and folds: the files beside the cohort."""

import hashlib
from pathlib import Path

import pandas as pd
import pytest

from prognotype.core.errors import InputError
from prognotype.readers.omics.genes import GeneTable, read_gene_sets, read_gene_table
from prognotype.readers.tabular.files import File

OWN = """entrez_id,symbol,ensembl_ids,aliases,uniprot_ids
7157,TP53,ENSG00000141510,P53|LFS1,P04637
11.0,GENE1,ENSG00000000011|ENSG00000000012,SHARED|TP53,
12.0,C1orf2,,SHARED|OLD2,
"""
NCBI = """#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs
9606\t7157\tTP53\tP53|LFS1\tMIM:191170|Ensembl:ENSG00000141510
9606\t11\tGENE1\tSHARED|TP53\tEnsembl:ENSG00000000011|Ensembl:ENSG00000000012
9606\t12\tC1orf2\tSHARED|OLD2\t-
"""


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return File.at(str(folder / name))


@pytest.mark.parametrize("text", [OWN, NCBI])
def test_every_name_of_a_gene_has_one_key(tmp_path, text):
    names = ["TP53", "tp53", "P53|7157", "?|7157", "ENSG00000141510.17", "7157", "LFS1", "TP53;GENE1"]
    others = ["ENSG00000000012.1", "C1ORF2", "SHARED", "ENSG00000000099.3"]
    match = read_gene_table(saved(tmp_path, "genes.txt", text)).match(names + others)
    assert match.keys.tolist() == ["TP53"] * 8 + ["GENE1", "C1orf2", "SHARED", "ENSG00000000099"]
    assert match.mapped.mean() == 10 / 12


def test_uniprot_accessions(tmp_path):
    genes = read_gene_table(saved(tmp_path, "genes.csv", OWN))
    assert set(genes.match(["P04637", "P04637-2;Q1", "sp|P04637|P53_HUMAN"]).keys) == {"TP53"}


def test_the_share_mapped_is_reported_and_exclusions_are_matched(small):
    small.matrix.index = ["ENSG00000141510.17", "GENE1", "OLD2", "X1", "X2", "X3"]
    small.spec["gene_ids"] = small.file("genes.csv", OWN)
    small.spec["novel_exclusions"] = [
        small.file("a.txt", "P53\n\nX1\n"),
        small.file("b.csv", "rank,Gene\n1,12\n"),
    ]
    reading = small.read()
    assert "Layer mrna: The gene table knows 50% of the features." in reading.notes
    assert reading.excluded_features & set(small.matrix.index) == {"ENSG00000141510.17", "X1", "OLD2"}


@pytest.mark.parametrize(
    "text",
    [
        "Death, programmed\thttp://example.org/1\tP53\t11\t\nSmall\t\told2\n",
        '\ufeff# two sets\r\n"Death, programmed",na,P53,11\r\nSmall,,old2,\r\n',
        "Gene;Set\nP53;Death, programmed\nold2;Small\n11;Death, programmed\n",
    ],
)
def test_gene_sets(tmp_path, text):
    genes = read_gene_table(saved(tmp_path, "genes.csv", OWN))
    sets = read_gene_sets(saved(tmp_path, "sets.gmt", text), genes)
    assert sets == {"Death, programmed": {"TP53", "GENE1"}, "Small": {"C1orf2"}}


def test_a_list_of_genes_is_no_gene_set(tmp_path):
    with pytest.raises(InputError, match="holds no gene sets"):
        read_gene_sets(saved(tmp_path, "sets.gmt", "TP53\nMYC\n"), GeneTable())


@pytest.fixture
def folds(small):
    small.spec["folds"] = "folds.tsv"
    rows = [(p, repeat, (n // 2 + repeat) % 4 + 1) for repeat in (1, 2) for n, p in enumerate(small.patients)]
    return pd.DataFrame(rows, columns=["patient", "repeat", "fold"])


def test_folds_are_numbered_from_zero_for_the_analysed_patients(small, folds):
    untidy = pd.concat([folds, folds[:1], folds[:1].assign(patient="someone else")])[::-1]
    small.file("folds.tsv", untidy.rename(columns=str.upper).to_csv(sep=";", index=False))
    expected = folds.assign(repeat=folds["repeat"] - 1, fold=folds["fold"] - 1)
    pd.testing.assert_frame_equal(small.read().folds, expected)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda folds: folds.drop(43), "repeat 2: has no fold for 1 analysed patient: 'P03'"),
        (lambda folds: pd.concat([folds, folds[:1].assign(fold=3)]), "puts 'P00' in more than one fold"),
        (lambda folds: folds.assign(fold=folds["fold"].mask(folds.index == 0, 9)), "fold '9' has no events"),
        (lambda folds: folds.assign(fold=1), "has one fold"),
        (lambda folds: folds.assign(fold=folds["fold"].mask(folds.index == 5)), "line 7, column 'fold'"),
        (lambda folds: folds.assign(patient="Q" + folds["patient"]), "lists none of the analysed patients"),
    ],
)
def test_bad_folds(small, folds, edit, cause):
    small.table("folds.tsv", edit(folds))
    assert cause in small.error()


def test_every_file_that_is_read_has_its_checksum(small, folds):
    small.table("folds.tsv", folds)
    small.spec |= {
        "gene_ids": small.file("genes.csv", OWN),
        "gene_sets": small.file("sets.gmt", "A\t\tTP53\n"),
    }
    small.spec["novel_exclusions"] = small.file("old.txt", "TP53\n")
    inputs = small.read().inputs
    assert inputs == {
        str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in small.folder.iterdir()
    }
    assert Path(next(iter(inputs))).name == "study.yaml"
