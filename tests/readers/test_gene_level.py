import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognotype.readers.omics.gene_level import segments_to_genes
from readers.studies import frame

ILLUMINA = """Illumina, Inc.,,
[Assay],,
IlmnID,UCSC_RefGene_Name,UCSC_RefGene_Group
cg0,A;A;B,TSS1500;TSS1500;TSS1500
cg1,A;B,TSS1500;Body
cg2,A,TSS200
cg3,,
cg4,C;B,Body;TSS1500
[Controls]
"""
FEM = "probeID\teid\tGeneGroup\ncg0\t1\t1\ncg0\t2\t1\ncg1\t1\t1\ncg2\t1\t2\ncg3\t\t\ncg4\t2\t1\n"
# A's window is 3,500 to 4,799, and so is B's on the other strand. B has a second locus on X.
POSITIONS = "#id\tgene\tchrom\tchromStart\n" + "".join(
    f"cg{number}\t.\t{chromosome}\t{place}\n"
    for number, (chromosome, place) in enumerate(
        [("chr1", 3500), ("chr1", 4799), ("chr1", 4800), ("chr2", 4000), ("chrX", 1201), ("chr1", 3499)]
    )
)
GENES = "gene\tchrom\tchromStart\tchromEnd\tstrand\n"
GENES += "A\tchr1\t5000\t9000\t+\nB\t1\t100\t3299\t-\nB\t23\t9\t1000\t-\n"


@pytest.fixture
def betas(small):
    small.matrix = (small.matrix / 20).set_axis([f"cg{number}" for number in range(6)])
    small.matrix.iloc[1, 0] = np.nan
    small.layer |= {"kind": "methylation", "scale": "beta"}
    return small


@pytest.mark.parametrize(
    ("annotation", "of_b"),
    [(ILLUMINA, ["cg0", "cg4"]), (FEM, ["cg0", "cg4"]), (POSITIONS, ["cg0", "cg1", "cg4"])],
)
def test_promoter_methylation_is_the_mean_of_tss1500_probes(betas, annotation, of_b):
    to_genes = {"method": "promoter", "probes": betas.file("probes.txt", annotation)}
    betas.layer["to_genes"] = to_genes | {"genes": betas.file("genes.txt", GENES)}
    betas.spec["gene_ids"] = betas.file("ids.csv", "entrez_id,symbol\n1,A\n2,B\n")
    values = frame(betas.read())
    assert list(values.index) == ["A", "B"]
    np.testing.assert_allclose(values.loc["A"], betas.matrix.loc[["cg0", "cg1"]].mean(), rtol=1e-6)
    np.testing.assert_allclose(values.loc["B"], betas.matrix.loc[of_b].mean(), rtol=1e-6)


def test_a_layer_of_probes_with_a_mask_and_its_genes(betas):
    betas.layer |= {
        "mask": betas.file("mask.txt", "cg1\ncg99\n"),
        "annotation": betas.file("a.csv", ILLUMINA),
    }
    reading = betas.read()
    assert list(frame(reading).index) == ["cg0", "cg2", "cg3", "cg4", "cg5"]
    assert reading.notes == ["Layer mrna: Left out 1 feature in the mask."]
    assert reading.feature_genes["mrna"].sum(axis=1).tolist() == ["cg0A", "cg0B", "cg2A", "cg4B", "cg4C"]
    betas.file("mask.txt", "cg99\n")
    assert "mask.txt: lists none of the layer's features" in betas.error()


def test_positions_alone_do_not_give_promoters(betas):
    betas.layer["to_genes"] = {"method": "promoter", "probes": betas.file("probes.txt", POSITIONS)}
    assert "Add `genes:`" in betas.error()


def test_array_probes_are_averaged_and_those_of_several_genes_left_out(small):
    annotation = "probe,name\nGENE0,A\nGENE1,A\nGENE2,A /// B\nGENE3,---\nGENE4,C///C\n"
    small.layer["to_genes"] = {"method": "probes", "probes": small.file("probes.csv", annotation)}
    reading = small.read()
    np.testing.assert_allclose(
        frame(reading), [small.matrix[:2].mean(), small.matrix.loc["GENE4"]], rtol=1e-6
    )
    assert reading.notes == ["Layer mrna: Averaged 3 of 6 probes into 2 genes."]
    small.file("probes.csv", annotation.replace("GENE", "ILMN_"))
    assert "is among the annotation's probes, such as 'ILMN_0'" in small.error()


@pytest.mark.parametrize(
    ("column", "entry"),
    [
        (
            "gene_assignment",
            "NM_1 // {0} // kinase 2, alpha; putative // 1p1 // 9 /// ENST1 // {0} // x // 1p1 // 9",
        ),
        (
            "mrna_assignment",
            "NM_1 // RefSeq // kinase (yeast) ({0}), mRNA. // chr1 /// ENST1 // ENSEMBL // x",
        ),
    ],
)
def test_affymetrix_lists_each_probes_transcripts(small, column, entry):
    cells = [entry.format("A"), entry.format("B"), f"{entry.format('A')} /// {entry.format('C')}", "---"]
    platform = pd.DataFrame({"ID": small.matrix.index[:4], column: cells, "category": "main"})
    small.layer["to_genes"] = {"method": "probes", "probes": small.table("platform.tsv", platform)}
    if column != "gene_assignment":
        small.layer["to_genes"]["gene_column"] = column
    values = frame(small.read())
    assert list(values.index) == ["A", "B"]
    np.testing.assert_allclose(values, small.matrix[:2], rtol=1e-6)
    small.table("platform.tsv", platform[2:])
    assert "gives no probe a single gene" in small.error()


def test_copy_number_is_weighted_by_overlap(small):
    rows = [(p, 1, 1, 5999, n / 10) for n, p in enumerate(small.patients)]
    rows += [(p, "chr1", 8001, 20_000, -1) for p in small.patients] + [("P00", "23.0", 1000, 1000, 2)]
    segments = pd.DataFrame(rows, columns=["ID", "chrom", "loc.start", "loc.end", "seg.mean"])
    to_genes = {"method": "segments", "genes": small.file("genes.txt", GENES + "C\tchr9\t1\t50\t+\n")}
    small.layer |= {"path": small.table("cnv.seg", segments), "kind": "cnv", "to_genes": to_genes}
    values = frame(small.read())
    np.testing.assert_allclose(values.loc["A"], (np.arange(40) / 10 - 1) / 2, atol=1e-6)
    assert values.loc["B", ["P00", "P05"]].tolist() == pytest.approx([2 / 3201, 0.5])
    assert values.loc["C"].isna().all()
    small.table("cnv.seg", segments.replace({20_000: 4e8}))
    assert "line 42, column 'loc.end'" in small.error()


INTERVALS = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 25)), min_size=1, max_size=8)


@given(INTERVALS, INTERVALS)
def test_segments_agree_with_counting_every_base(genes, pieces):
    loci = pd.DataFrame(
        [(f"G{n}", a, a + size) for n, (a, size) in enumerate(genes)], columns=["gene", "start", "end"]
    )
    rows = [("S", start, start + size, n - 2.5) for n, (start, size) in enumerate(sorted(pieces))]
    found = segments_to_genes("x", pd.DataFrame(rows, columns=["sample", "start", "end", "value"]), loci)
    for (_, first, last), value in zip(loci.to_numpy(), found.values[:, 0], strict=True):
        bases = [
            mean for _, start, end, mean in rows for base in range(first, last + 1) if start <= base <= end
        ]
        assert value == pytest.approx(np.mean(bases) if bases else np.nan, nan_ok=True, abs=1e-6)
