"""A run in which mutations enter the model, from the MAF to the oncoprint and to new patients."""

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

from figure_checks import faults
from new_cohorts import POPULATION, external_entry, part
from prognotype.api.results import open_result
from prognotype.biology.differential import fisher
from prognotype.core.cohort import Layer
from prognotype.reporting.drawing import house_style
from prognotype.simulation import write_study
from prognotype.transforms.filters import FeatureFilter
from reports import run
from runs import prognotype

IDS = POPULATION.cohort.profiles.patients
RANDOM = np.random.default_rng(0)
# DRIVER follows the planted subtypes. COMMON splits the cohort too, and means nothing.
RATES = {"DRIVER": np.where(POPULATION.signal > 0.5, 0.8, 0.05), "COMMON": 0.45}
RATES |= {f"GENE{n}": 0.08 for n in range(20)}
TRUTH = pd.DataFrame({gene: RANDOM.random(len(IDS)) < rate for gene, rate in RATES.items()}, IDS)


def maf(patients, path):
    calls = TRUTH.loc[patients].stack()
    rows = [(gene, patient, "Missense_Mutation") for patient, gene in calls[calls].index]
    rows += [("SILENT", patient, "Silent") for patient in patients]
    columns = ["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"]
    pd.DataFrame(rows, columns=columns).to_csv(path, sep="\t", index=False)
    return {"path": str(path), "kind": "mutation", "scale": "binary"}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Of 160 patients, 150 were sequenced. The methylation is only described."""
    folder = tmp_path_factory.mktemp("mutations")
    other = external_entry(part(range(200, 260), ["mrna"]), folder / "other")
    other["layers"] = {"exome": maf(IDS[200:260], folder / "other.maf")}
    study = write_study(part(range(160), ["mrna", "methylation"]), folder, external={"Other": other})
    content = yaml.safe_load(study.read_text()) | {"missing_layers": "keep"}
    content["layers"]["exome"] = maf(IDS[:150], folder / "calls.maf")
    content["layers"]["methylation"]["described_only"] = True
    study.write_text(yaml.safe_dump(content))
    return run(study, methods=("ridge-cox", "molecular-subtypes"), repeats=1, permutations=0)


def test_fishers_test_agrees_with_r():
    # fisher.test(matrix(c(12, 8, 5, 25), 2, byrow = TRUE)), and likewise c(4, 16, 0, 30).
    group, rest = (np.arange(size)[:, None] < counts for size, counts in ((20, [12, 4]), (30, [5, 0])))
    tests = fisher(np.vstack([group, [[np.nan] * 2]]), rest * 1.0)
    assert_allclose(tests["p"], [0.002362901, 0.02103778], rtol=1e-6)
    assert_allclose(tests["odds_ratio"], [12 * 25 / (8 * 5), 4.5 * 30.5 / (16.5 * 0.5)])
    assert_allclose(tests["upper"][0], 7.5 * np.exp(1.959964 * np.sqrt(1 / 12 + 1 / 8 + 1 / 5 + 1 / 25)))


def test_the_driver_leads_the_biomarkers_with_the_odds_ratio_of_the_oncoprints_counts(result):
    marker = result.table("biomarkers").query("layer == 'exome' and differential").set_index("feature")
    assert marker.index.tolist() == ["DRIVER"]
    labels = result.table("patient_subtypes").set_index("patient")["subtype"][IDS[:150]]
    (d, c), (b, a) = pd.crosstab(labels == marker["subtype"].item(), TRUTH["DRIVER"]).to_numpy()
    assert marker["odds_ratio"].item() == pytest.approx(a * d / (b * c))
    assert result.table("mutations").iloc[0][["mutated", "patients", "others_mutated"]].tolist() == [
        a,
        a + b,
        c,
    ]
    drawn = result.table("oncoprint").pivot(index="patient", columns="feature", values="mutated")
    pd.testing.assert_frame_equal(drawn == 1, TRUTH.loc[IDS[:150], drawn.columns], check_names=False)
    assert "descriptive q < 0.05: DRIVER." in result.page.sections["mutations"]
    assert ">Burden<" in (result.folder / "figures/oncoprint.svg").read_text()
    assert "exome" not in set(result.table("heatmap")["layer"])
    with house_style():
        assert faults(open_result(result.folder).figure("oncoprint", {"width_mm": 85})) == []


def test_a_described_layer_has_biomarkers_and_no_part_in_the_model(result):
    assert "methylation" in set(result.table("biomarkers")["layer"])
    assert set(open_result(result.folder).model().features) == {"mrna", "exome"}


def test_a_common_mutation_is_no_molecular_subtype(result):
    assert set(result.table("molecular_gaps")["layers"]) == {"mrna"}


def test_a_patient_gets_the_same_call_from_a_maf_of_their_own_as_in_a_cohort(result, tmp_path):
    calls = []
    for name, patients in (("alone", IDS[200:201]), ("cohort", IDS[200:260])):
        layer = f"--layer=exome={maf(patients, tmp_path / f'{name}.maf')['path']}"
        assert not prognotype("predict", result.folder, layer, "--out", tmp_path / f"{name}.tsv")
        calls.append(pd.read_table(tmp_path / f"{name}.tsv", index_col=0))
    pd.testing.assert_frame_equal(calls[0], calls[1][:1], check_dtype=False)
    model = open_result(result.folder).model()
    from_matrix = model.predict({"exome": TRUTH.loc[IDS[200:260]] * 1}, scale_within_cohort=True)
    assert_allclose(calls[1]["risk"], from_matrix["risk"], atol=1e-5, equal_nan=False)


def test_an_external_cohort_is_called_from_its_mutations(result):
    cohort = result.summary["external"]["Other"]
    assert (cohort["patients"], cohort["no_calls"], cohort["shared"]) == (60, 0, 0)
    calls = result.table("external_calls").query("method == 'ridge-cox'").set_index("patient")
    predicted = open_result(result.folder).model().predict({"exome": TRUTH.loc[IDS[200:260]] * 1})
    assert_allclose(calls["risk"], predicted["risk"], atol=1e-5, equal_nan=False)


def test_rarity_is_judged_on_the_patients_that_the_filter_is_fitted_to():
    values = np.arange(200)[:, None] < [5, 6, 195]
    layer = Layer("mutation", "binary", np.array(["rare", "kept", "universal"], object), values * 1.0)
    assert FeatureFilter.fit(layer).features.tolist() == ["kept"]
    assert FeatureFilter.fit(layer.take(np.arange(100))).features.tolist() == ["kept", "rare"]
