"""A gene is found under the names that R, arrays and pipelines give it, and no other gene is."""

import numpy as np
import pytest

from prognotype.readers.omics.genes import GeneTable, match_features

GENES = GeneTable(
    {"NKX2-1": "NKX2-1", "7080": "NKX2-1", "ENSG00000136352": "NKX2-1", "TTF-1": "NKX2-1"}
    | {"A1BG": "A1BG", "1": "A1BG", "A2M": "A2M", "2": "A2M"},
    {"MLL2": ("KMT2B", "KMT2D")},
)


def place(wanted, offered, genes):
    return match_features(np.array([wanted], object), np.array(["OTHER", offered], object), genes).item()


@pytest.mark.parametrize(
    "name",
    [
        "NKX2.1",
        "nkx2_1",
        "NKX2-1|7080",
        "NKX2-1 (7080)",
        "ENSG00000136352.12_NKX2-1",
        "NKX2-1_ENSG00000136352",
        "NKX2-1 (ENSG00000136352.4)",
        "NKX2-1 /// SFTA3",
        "SFTA3 /// NKX2-1",
        "SFTA3,NKX2-1",
        "NM_003317 // NKX2-1 // NK2 homeobox 1 // 14q13 // 7080",
        "211024_s_at|NKX2-1",
        "NKX2-1_211024_s_at",
        "NKX2-1:ILMN_2394841",
        "NKX2-1-Hs00968940_m1",
        "NKX2-1-mRNA",
        "gene-NKX2-1",
        "GRCh38_NKX2-1",
    ],
)
@pytest.mark.parametrize("genes", [GENES, GeneTable()], ids=["table", "no table"])
def test_a_name_that_holds_the_symbol_needs_no_table(name, genes):
    assert place("NKX2-1", name, genes) == 1
    assert place(name, "NKX2-1", genes) == 1


@pytest.mark.parametrize(
    "name",
    [
        "ENSG00000136352.12_3",
        "ENSG00000136352_at",
        "gene:ENSG00000136352",
        "X7080",
        "X..7080",
        "TTF.1",
        "NKX2.1.7080",
        "NKX2.1..7080.",
    ],
)
def test_the_table_finds_the_other_names(name):
    assert place("NKX2-1", name, GENES) == 1
    assert GENES.columns_by_gene(np.array([name], object)).to_dict() == {"NKX2-1": 0}


@pytest.mark.parametrize(
    ("wanted", "offered"),
    [
        ("NKX2-1", "NKX2-1-AS1"),
        ("H1-2", "H12"),
        ("A1BG", "NKX2.1"),
        ("AKT", "AKT_pS473"),
        ("PC(34:1)", "PC(36:2)"),
        ("1,2-propanediol", "1,3-propanediol"),
        ("hsa-miR-21", "hsa-miR-21*"),
        ("ENSG00000136352.4", "ENSG00000136352.4_PAR_Y"),
        ("B (7)", "C (7)"),
        ("A1BG", "1_at"),
        ("KMT2D", "MLL2"),
    ],
)
def test_another_feature_is_not_taken_for_it(wanted, offered):
    assert place(wanted, offered, GENES) == -1


def test_only_a_file_of_brainarray_names_is_read_as_entrez_ids():
    names = [f"{number}_at" for number in range(7060, 7090)]
    wanted = np.array(["NKX2-1"], object)
    assert match_features(wanted, np.array(names, object), GENES).item() == 20
    assert match_features(wanted, np.array([*names, "1007_s_at"], object), GENES).item() == -1


def test_cohorts_share_keys_whatever_their_spellings():
    first = GENES.columns_by_gene(np.array(["TTF-1", "NKX2-1", "HLA-A", "2"], object))
    second = GENES.columns_by_gene(np.array(["a2m", "HLA.A", "ENSG00000136352.3"], object))
    assert first.to_dict() == {"A2M": 3, "HLA-A": 2, "NKX2-1": 1}
    assert second.to_dict() == {"A2M": 0, "HLA-A": 1, "NKX2-1": 2}


def test_a_stored_table_keeps_its_ambiguous_aliases():
    assert GeneTable.from_frame(GENES.to_frame()) == GENES
    assert GENES.only({"KMT2D"}) == GeneTable({}, {"MLL2": ("KMT2B", "KMT2D")})
