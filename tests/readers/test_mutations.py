"""Lists of variants and 0/1 matrices, described-only layers, and one tumour under two ids."""

import numpy as np
import pandas as pd
import pytest
import yaml

from prognotype.core.cohort import Layer, Profiles
from prognotype.core.study import LayerSpec
from prognotype.readers.cohort.duplicates import near_identical, same_patient
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.mutations import with_wild_type
from prognotype.readers.omics.new_samples import read_new_samples
from prognotype.transforms.filters import FeatureFilter
from readers.studies import Small, barcodes, frame
from runs import prognotype

COLUMNS = ["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification", "Start_Position"]


@pytest.fixture
def small(tmp_path):
    """The first 36 patients were sequenced. Ten have a TP53 mutation, and the first of them two."""
    small = Small(tmp_path, barcodes())
    tumours = [f"{patient}-01A" for patient in small.patients]
    rows = [("TTN", sample, "Silent", 1) for sample in tumours[:36]]
    rows += [("TP53", sample, "Missense_Mutation", 2) for sample in tumours[:10]]
    rows += [("TP53", tumours[0], "Splice_Site", 3), rows[-1], ("TP53", tumours[11], "3'UTR", 4)]
    rows += [
        ("TP53", f"{small.patients[12]}-02A", "Nonsense_Mutation", 5),
        ("RB1", tumours[1], "In_Frame_Del", 6),
    ]
    small.variants = pd.DataFrame(rows, columns=COLUMNS)
    path = small.file("calls.maf", "#version 2.4\n" + small.variants.to_csv(sep="\t", index=False))
    small.spec["layers"]["mut"] = small.mutations = {"path": path, "kind": "mutation", "scale": "binary"}
    return small


def test_non_silent_variants_of_the_primary_tumour_count_once(small):
    reading = small.read()
    values = frame(reading, "mut")
    assert values.sum(axis=1).to_dict() == {"RB1": 1, "TP53": 10, "TTN": 0}
    assert set(values.columns) == set(small.patients[:36])
    burden = reading.cohort.descriptors["mutation burden (mut)"].set_axis(values.columns)
    assert burden[small.patients[:13]].tolist() == [2, 2, *[1] * 8, 0, 0, 0]


def test_a_described_layer_costs_no_patient_and_the_unsequenced_are_not_wild_type(small):
    small.mutations["described_only"] = True
    cohort = small.read().cohort
    assert (len(cohort.outcome), list(cohort.profiles.layers)) == (40, ["mrna"])
    assert set(cohort.profiles.patients[~cohort.described["mut"].present]) == set(small.patients[36:])
    small.layer["described_only"] = True
    assert "every layer is `described_only`" in small.error()


def test_xenas_terms_a_matrix_and_a_gdc_folder_read_as_the_maf_does(small):
    expected = frame(small.read(), "mut")
    terms = {"Silent": "synonymous_variant", "3'UTR": "splice_donor_region_variant;intron_variant"}
    effects = [
        terms.get(name, "splice_region_variant;missense_variant") for name in small.variants[COLUMNS[2]]
    ]
    xena = small.variants.set_axis(["gene", "sample", "effect", "start"], axis=1).assign(effect=effects)
    (small.folder / "gdc").mkdir()
    sheet = []
    for number, (sample, rows) in enumerate(small.variants.groupby(COLUMNS[1])):
        # The last tumour had only a silent variant. Without it, its file has no rows.
        small.table(f"gdc/{number}.maf", rows[:0] if sample.startswith(small.patients[35]) else rows)
        sheet.append((number, f"{number}.maf", sample[:12], sample, "Primary Tumor"))
    sheet = pd.DataFrame(sheet, columns=["File ID", "File Name", "Case ID", "Sample ID", "Sample Type"])
    for keys in (
        {"path": small.table("xena.tsv", xena)},
        {"path": small.table("matrix.tsv", expected.T.astype(int), index=True)},
        {"path": "gdc", "gdc_sample_sheet": small.table("sheet.tsv", sheet)},
    ):
        small.mutations |= keys
        pd.testing.assert_frame_equal(frame(small.read(), "mut"), expected)


def test_what_is_not_binary_is_refused_and_what_is_cannot_pass_for_an_abundance(small):
    matrix = frame(small.read(), "mut")
    small.mutations |= {"path": small.table("matrix.tsv", matrix, index=True), "scale": "linear"}
    assert "needs `scale: binary`" in small.error()
    small.mutations["kind"] = "other"
    assert small.read().cohort.layers["mut"].scale == "binary"
    small.mutations |= {"path": small.table("matrix.tsv", matrix * 2, index=True), "scale": "binary"}
    assert "only 0 and 1, and this has 2" in small.error()
    silent = small.variants.assign(Variant_Classification="Intron")
    small.mutations |= {"path": small.table("calls.tsv", silent), "kind": "mutation"}
    assert "such as Missense_Mutation, only 'Intron'" in small.error()
    small.table("calls.tsv", small.variants.assign(Tumor_Sample_Barcode=""))
    assert "no variant has both a sample and a gene" in small.error()
    small.table("calls.tsv", small.variants.rename(columns={"Tumor_Sample_Barcode": "Case"}))
    assert "Name the samples' column with `id_column:`" in small.error()
    small.mutations["id_column"] = "Case"
    pd.testing.assert_frame_equal(frame(small.read(), "mut"), matrix)


def test_init_knows_a_maf_by_its_columns(small):
    small.write()
    layers = [
        f"--layer={name}={small.folder / file}" for name, file in (("mrna", "mrna.tsv"), ("wes", "calls.maf"))
    ]
    assert not prognotype(
        "init", "--clinical", small.folder / "clinical.tsv", *layers, "--out", small.folder / "a.yaml"
    )
    drafted = yaml.safe_load((small.folder / "a.yaml").read_text())["layers"]["wes"]
    assert drafted == small.mutations | {"described_only": True}


def exomes(patients, seed=0):
    """Common drivers, passengers by gene length, and some tumours with 30 times the burden."""
    random = np.random.default_rng(seed)
    rates = np.append([0.6, 0.4, 0.3], np.random.default_rng(9).lognormal(-5.5, 1, 3000))
    burden = np.where(np.arange(patients) % 10, random.lognormal(0, 0.8, patients), 30)
    values = random.random((patients, len(rates))) < -np.expm1(-np.outer(burden, rates))
    names = np.array([f"G{n}" for n in range(len(rates))], object)
    return Layer("mutation", "binary", names, values.astype(np.float32), omits_wild_type=True)


def as_profiles(layer):
    rows = range(len(layer.values))
    return Profiles(np.array(list(map(str, rows)), object), {"mut": layer}, pd.DataFrame(index=rows))


def test_a_tumour_is_known_by_its_rare_mutations_and_not_by_drivers_or_a_heavy_burden():
    layer, other = exomes(300), exomes(100, seed=1)
    assert (same_patient(as_profiles(layer)) == np.arange(300)).all()
    source = next(row for row in range(1, 10) if layer.values[row].sum() > 20)
    layer.values[299] = other.values[7] = layer.values[source] * (np.arange(3003) % 4 > 0)
    assert np.flatnonzero(same_patient(as_profiles(layer)) != np.arange(300)).tolist() == [299]
    assert near_identical(as_profiles(layer), as_profiles(other))["patient"].tolist() == ["7"]


def test_unlisted_genes_are_wild_type_in_an_exome_and_unmeasured_on_a_panel():
    wanted, new = FeatureFilter.fit(exomes(300)).features, exomes(40, seed=1)
    alone = new.take([1]).select(new.features[new.values[1] > 0])
    assert with_wild_type(alone, wanted, GeneTable()).select(wanted).values.tolist() == (
        new.take([1]).select(wanted).values.tolist()
    )
    panel = new.select(wanted[:30])
    assert len(with_wild_type(panel, wanted, GeneTable()).features) == 30


def test_a_panel_is_told_from_an_exome_in_a_few_samples():
    wanted, new = FeatureFilter.fit(exomes(300)).features, exomes(40, seed=1)
    for rows in np.arange(40).reshape(8, 5):
        few = new.take(rows)
        exome = few.select(few.features[few.values.any(axis=0)])
        assert set(with_wild_type(exome, wanted, GeneTable()).features) >= set(wanted)
        panel = exome.select(np.intersect1d(exome.features, wanted[:30]))
        assert with_wild_type(panel, wanted, GeneTable()) is panel


def test_a_short_list_of_new_variants_says_what_is_assumed_of_it(small):
    def notes(variants):
        path = small.folder / small.table("new.maf", variants)
        return read_new_samples(
            LayerSpec(path=str(path), kind="mutation", scale="binary"), ["TP53"], GeneTable()
        ).notes

    assert not notes(small.variants)
    assert "targeted panel" in notes(small.variants[36:38])[0]


def test_a_gdc_folder_without_any_variant_is_refused(small):
    (small.folder / "gdc").mkdir()
    small.table("gdc/0.maf", small.variants[:0])
    row = {
        "File ID": 0,
        "File Name": "0.maf",
        "Case ID": "A",
        "Sample ID": "A1",
        "Sample Type": "Primary Tumor",
    }
    small.mutations |= {"path": "gdc", "gdc_sample_sheet": small.table("sheet.tsv", pd.DataFrame([row]))}
    assert "none of its files lists a variant" in small.error()
