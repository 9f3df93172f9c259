"""Which variants count in each caller's words, and who is wild type for which genes."""

import numpy as np
import pandas as pd
import pytest

from prognotype.biology.measured import Measured
from prognotype.core.study import LayerSpec
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.new_samples import read_new_samples
from prognotype.readers.omics.variant_classes import is_familiar, is_silent
from readers.studies import frame

MAF = ["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification", "Start_Position"]


def mutations(small, rows, columns=MAF, header="", **keys):
    text = header + pd.DataFrame(rows, columns=columns).to_csv(sep="\t", index=False)
    layer = {"path": small.file("calls.txt", text), "kind": "mutation", "scale": "binary"}
    small.spec["layers"]["mut"] = layer | keys
    small.spec["missing_layers"] = "keep"


def counts(reading):
    """Each gene's mutated and sequenced patients."""
    values = frame(reading, "mut")
    return {gene: (row.sum(), row.count()) for gene, row in values.iterrows()}


def missense(gene, samples):
    return [(gene, sample, "Missense_Mutation", 1) for sample in samples]


@pytest.mark.parametrize(
    ("classes", "silent", "familiar"),
    [
        ("Silent: 3'UTR: 5'Flank: IGR: RNA: Splice_Region: synonymous SNV: ncRNA_exonic: UTR5", True, True),
        ("splice_region_variant&intron_variant: upstream;downstream: exon_variant: Wild type", True, True),
        ("5_prime_UTR_premature_start_codon_gain_variant: NMD_transcript_variant: UTR_3_PRIME", True, True),
        ("non_coding_transcript_exon_variant: Substitution - coding silent: SYNONYMOUS_CODING", True, True),
        ("nonsynonymous SNV: NON_SYNONYMOUS_CODING: stopgain: nonframeshift substitution", False, True),
        ("disruptive_inframe_deletion: splice_donor_variant,intron_variant: In_Frame_Ins", False, True),
        (
            "ITD: Frameshift_INDEL: Fusion: Start_Codon_SNP: nonsilent: intron_variant&new_term: ",
            False,
            False,
        ),
    ],
)
def test_a_class_counts_unless_it_is_known_to_be_silent(classes, silent, familiar):
    read = {name: (is_silent(name), is_familiar(name)) for name in classes.split(": ")}
    assert read == dict.fromkeys(read, (silent, familiar))


def test_unfamiliar_classes_count_and_are_listed(small):
    rows = [("FLT3", patient, "ITD", 1) for patient in small.patients[:12]]
    rows += [("FLT3", patient, "Intron", 2) for patient in small.patients]
    rows += [("FLT3", "P20", "", 3), ("FLT3", "P21", "", "")]
    mutations(small, rows)
    reading = small.read()
    assert counts(reading) == {"FLT3": (13, 40)}
    assert "count as mutations: 'ITD' (12), no class (1)." in reading.notes[0]


def test_annovar_gives_a_class_within_exons_and_a_region_elsewhere(small):
    rows = [(patient, "exonic", "TP53", "stopgain") for patient in small.patients[:5]]
    rows += [(patient, "intergenic", "NONE;TP53", ".") for patient in small.patients[5:]]
    rows += [
        ("P10", "splicing", "TP53(NM_000546:exon5:c.376-2A>G,NM_001126112)", "."),
        ("P11", "exonic", "TP53", "synonymous SNV"),
        ("P12", "exonic;exonic", "TP53;WRAP53", "nonsynonymous SNV;nonsynonymous SNV"),
    ]
    mutations(
        small, rows, ["Sample", "Func.refGeneWithVer", "Gene.refGeneWithVer", "ExonicFunc.refGeneWithVer"]
    )
    reading = small.read()
    assert (counts(reading), reading.notes) == ({"TP53": (7, 40), "WRAP53": (1, 40)}, [])


def test_icgc_lists_a_variant_for_each_transcript_under_several_ids(small):
    rows = [
        (patient, f"SA{patient}", 100, effect, "ENSG00000141510")
        for patient in small.patients[:6]
        for effect in ("missense_variant", "exon_variant", "stop_gained")
    ]
    rows += [(patient, f"SA{patient}", 5, "intergenic_region", "") for patient in small.patients[:30]]
    columns = ["icgc_donor_id", "icgc_sample_id", "chromosome_start", "consequence_type", "gene_affected"]
    mutations(small, rows, columns)
    reading = small.read()
    assert counts(reading) == {"ENSG00000141510": (6, 30)}
    assert reading.cohort.descriptors["mutation burden (mut)"].sum() == 6


def test_a_table_of_variants_in_unknown_words_is_told_what_it_needs(small):
    mutations(small, missense("TP53", small.patients), ["Locus", "Case", "What", "Where"])
    assert "name its columns of gene and class Hugo_Symbol and Variant_Classification" in small.error()


def test_in_xenas_gdc_table_a_tumour_without_variants_fills_only_sample(tcga):
    tumours = [f"{patient}-01A" for patient in tcga.patients]
    rows = [(sample, "TP53", 7, f"{sample}-11D-A36X-10", "missense_variant") for sample in tumours[:10]]
    rows += [(sample, "", -1, "", "") for sample in tumours[10:35]]
    mutations(tcga, rows, ["sample", "gene", "start", "Tumor_Sample_Barcode", "effect"])
    assert counts(tcga.read()) == {"TP53": (10, 35)}


@pytest.mark.parametrize(
    ("place", "opening", "before_each", "closing"),
    [
        ("header", "#version 2.4\n#Sequenced_Samples:", " ", "\n"),
        ("file", "", "\n", "\n"),
        ("file", "stable_id: study_sequenced\ncase_list_ids:", "\t", "\n"),
        ("file", "centre,SAMPLE_ID", "\nA,", "\n"),
    ],
)
def test_sequenced_samples_are_wild_type_and_a_shorter_barcode_loses_no_variant(
    tcga, place, opening, before_each, closing
):
    text = opening + "".join(f"{before_each}{patient}-01" for patient in tcga.patients[:35]) + closing
    keys = {"header": text} if place == "header" else {"sequenced": tcga.file("sequenced.txt", text)}
    mutations(tcga, missense("TP53", [f"{patient}-01A-11D" for patient in tcga.patients[:10]]), **keys)
    assert counts(tcga.read()) == {"TP53": (10, 35)}


def test_a_list_of_other_samples_is_refused(small):
    mutations(small, missense("TP53", small.patients[:10]), sequenced=small.file("ids.txt", "P30\nP31\n"))
    assert "is among those that are listed as sequenced, such as 'P30'" in small.error()


@pytest.fixture
def two_panels(small):
    """Twenty patients on each panel but the last two, who were not sequenced. Some have no variant."""
    small.panels = ["small"] * 20 + ["LARGE"] * 18 + ["not done", ""]
    small.rows = missense("TP53", small.patients[15:25]) + missense("ZFHX3", small.patients[22:28])
    small.rows += missense("KRAS", small.patients[22:25])
    mutations(small, small.rows)
    return small


@pytest.mark.parametrize("place", ["sample sheet", "clinical table", "matrix of panels"])
def test_a_gene_is_unmeasured_on_a_panel_that_never_shows_it(two_panels, place):
    study = two_panels
    table = pd.DataFrame({"SAMPLE_ID": study.patients, "DNA": [f"A{name}" for name in study.patients]})
    if place == "sample sheet":
        path = study.table("sheet.tsv", table.assign(GENE_PANEL=study.panels))
        study.spec["samples"] = {"path": path, "sample": ["SAMPLE_ID", "DNA"], "patient": "SAMPLE_ID"}
    elif place == "clinical table":
        study.clinical["SEQ_ASSAY_ID"] = study.panels
    else:
        matrix = table.assign(mutations=[*study.panels[:38], "NA", "NA"], cna="LARGE")
        mutations(study, study.rows, sequenced=study.table("matrix.tsv", matrix))
    reading = study.read()
    assert counts(reading) == {"TP53": (10, 38), "ZFHX3": (6, 18), "KRAS": (3, 18)}
    layer = reading.cohort.layers["mut"]
    tested = Measured.of("mut", layer, pd.DataFrame({"feature": layer.features}))
    assert tested.genes["feature"].tolist() == ["KRAS", "TP53", "ZFHX3"]


def test_a_panel_covers_the_genes_on_its_list_and_an_exome_covers_all(two_panels):
    study = two_panels
    study.clinical["GENE_PANEL"] = study.panels
    genes = study.file("panel.txt", "stable_id: SMALL\ngene_list:\tTP53\tKRAS\tBRAF\n")
    mutations(study, study.rows, gene_panels={"SMALL": genes})
    assert counts(study.read()) == {"TP53": (10, 38), "ZFHX3": (6, 18), "KRAS": (3, 38), "BRAF": (0, 20)}
    mutations(study, study.rows, gene_panels={"MEDIUM": genes})
    assert "`gene_panels` names 'MEDIUM', but no sample is on such a panel" in study.error()
    mutations(study, study.rows)
    study.clinical["GENE_PANEL"] = study.clinical["GENE_PANEL"].replace("small", "WES v2")
    assert counts(study.read())["ZFHX3"] == (6, 38)


def test_a_new_sample_on_a_known_panel_is_wild_type_for_its_genes_alone(small):
    mutations(small, missense("TP53", ["S1"]), header="#sequenced_samples: S1 S2\n")
    genes = str(small.folder / small.file("genes.txt", "TP53\nKRAS\n"))
    path = str(small.folder / "calls.txt")
    spec = LayerSpec(path=path, kind="mutation", scale="binary", gene_panels={"ours": genes})
    new = read_new_samples(spec, ["TP53", "KRAS", "ZFHX3"], GeneTable())
    assert (new.samples.tolist(), new.layer.omits_wild_type) == (["S1", "S2"], False)
    values = new.layer.select(np.array(["TP53", "KRAS", "ZFHX3"], object)).values
    np.testing.assert_array_equal(values, [[1, 0, np.nan], [0, 0, np.nan]])
