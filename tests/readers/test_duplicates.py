"""One patient under several ids."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.core.cohort import Cohort, Layer, Outcome, Profiles
from prognotype.core.plan import RunOptions
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.cohort.duplicates import same_patient
from prognotype.readers.cohort.external import read_externals
from prognotype.readers.cohort.known_patients import KnownPatients, find_known_patients
from prognotype.readers.cohort.new_cohort import NOT_A_REPEAT, without_repeats
from prognotype.readers.study import load_study
from prognotype.simulation import Scenario, simulate, write_study
from prognotype.stages.ingest import ingest
from readers.studies import Small
from runs import prognotype

N = 80
COHORT = simulate(Scenario(patients=N, features=(150, 60, 60), shift=3)).cohort
# Two pairs and a triple.
REPEATED = np.array([3, 10, 20, 20])
ROWS = np.append(np.arange(N), REPEATED)


def with_repeats(noise):
    """The cohort, then the ``REPEATED`` patients measured again, with ``noise`` in each feature's SDs."""
    random, profiles = np.random.default_rng(0), COHORT.profiles.take(ROWS)
    for layer in profiles.layers.values():
        again = layer.values[N:]
        if layer.scale == "counts":
            again[:] = again * 3 + random.binomial(1, noise, again.shape)
        else:
            again += noise * np.nanstd(layer.values, axis=0) * random.normal(size=again.shape)
            again[:] = np.clip(again, *layer.scale_traits.bounds)
    return replace(profiles, patients=np.append(profiles.patients[:N], ["Q0", "Q1", "Q2", "Q3"]))


def one_layer(values):
    layer = Layer("other", "log", np.arange(values.shape[1]).astype(str), values.astype(np.float32))
    return Profiles(np.arange(len(values)), {"x": layer}, pd.DataFrame())


@pytest.mark.parametrize("noise", [0, 0.3])
def test_copies_and_noisy_replicates_are_found_and_patients_of_one_subtype_are_not(noise):
    assert same_patient(with_repeats(noise)).tolist() == ROWS.tolist()


def test_a_match_must_hold_in_every_layer_that_both_have():
    profiles = with_repeats(0)
    profiles.layers["methylation"].values[N] = profiles.layers["methylation"].values[50]
    profiles.layers["methylation"].values[N + 1] = np.nan
    assert same_patient(profiles)[N:].tolist() == [N, 10, 20, 20]


@pytest.mark.parametrize("width", [1, 2, 5, 12, 50, 600])
def test_no_width_or_discrete_scale_pairs_unrelated_patients(width):
    random, shape = np.random.default_rng(width), (300, width)
    arms = np.repeat(random.choice([-1, 0, 1], shape, p=[0.1, 0.8, 0.1])[:, :20], 10, axis=1)
    for values in (random.normal(size=shape), random.random(shape) < 0.5, random.random(shape) < 0.03, arms):
        in_months = Outcome(random.integers(1, 60, 300) * 30.0, random.random(300) < 0.5)
        assert same_patient(one_layer(values), in_months).tolist() == list(range(300))


def test_an_exact_copy_is_found_in_a_narrow_layer():
    assert (
        same_patient(one_layer(np.random.default_rng(0).normal(size=(N, 8))[ROWS])).tolist() == ROWS.tolist()
    )


def biopsies(patients, correlation, seed=0):
    """A sample of each of ``patients``, and their outcomes. Tumours share ten factors, as real ones do."""
    random = np.random.default_rng(seed)
    loadings = random.normal(size=(10, 400)) / np.sqrt(10)
    tumours, regions = (
        random.normal(size=(len(patients), 10)) @ loadings + random.normal(size=(len(patients), 400))
        for _ in range(2)
    )
    values = np.sqrt(correlation) * tumours[patients] + np.sqrt(1 - correlation) * regions
    outcome = Outcome(random.exponential(900, len(patients)), random.random(len(patients)) < 0.5)
    return one_layer(values), outcome.take(patients)


@pytest.mark.parametrize(
    ("patients", "correlation"),
    [(np.append(np.arange(120), np.arange(24)), 0.65), (np.tile(np.arange(40), 5), 0.85)],
    ids=["second biopsies", "five regions of every tumour"],
)
def test_biopsies_that_are_no_replicates_are_found_by_their_outcome(patients, correlation):
    profiles, outcome = biopsies(patients, correlation)
    assert same_patient(profiles, outcome).tolist() == patients.tolist()


def test_a_modest_likeness_needs_an_outcome_that_few_others_have():
    profiles, outcome = biopsies(np.append(np.arange(120), 0), 0.65)
    assert same_patient(profiles, outcome)[-1] == 0
    alive_after_five_years = Outcome(np.full(121, 1826.0), np.zeros(121, bool))
    other_day = replace(outcome, time=outcome.time + np.arange(121))
    for uninformative in (None, alive_after_five_years, other_day):
        assert same_patient(profiles, uninformative).tolist() == list(range(121))


@pytest.mark.parametrize("has_folds", [False, True])
def test_agreeing_ids_count_once_and_others_share_a_fold_and_their_shuffles(tmp_path, capsys, has_folds):
    profiles, outcome = with_repeats(0.1), COHORT.outcome.take(ROWS)
    # Q0 and Q2 agree with the ids that they repeat. Q1 and Q3 do not.
    outcome = Outcome(outcome.time + 40 * np.isin(profiles.patients, ["Q1", "Q3"]), outcome.event)
    folds = pd.DataFrame({"patient": profiles.patients, "fold": np.arange(len(ROWS)) % 2})
    folds.to_csv(tmp_path / "folds.tsv", sep="\t", index=False)
    keys = {"folds": "folds.tsv"} if has_folds else {}
    study = write_study(Cohort(profiles, outcome, pd.DataFrame()), tmp_path, **keys)
    plan = ingest(str(study), RunOptions(permutations=20), tmp_path / "cohort")

    cohort, names = CohortArtifact(tmp_path / "cohort"), COHORT.profiles.patients
    assert cohort.patients.tolist() == [*names, "Q1", "Q3"]
    assert cohort.same_as == dict(zip(["Q0", "Q1", "Q2", "Q3"], names[REPEATED], strict=True))
    fold = cohort.table("folds").pivot(index="patient", columns="repeat", values="fold")
    assert (fold.loc[["Q1", "Q3"]].to_numpy() == fold.loc[names[[10, 20]]].to_numpy()).all()
    assert {tuple(donors) for donors in cohort.shuffles.within_folds[:, [10, N]]} <= {(10, N), (20, N + 1)}
    assert sum("2 ids with another id's profile" in note for note in plan.notes) == 2
    assert prognotype("inspect", study, "--json") == 0
    assert json.loads(capsys.readouterr().out)["same_as"] == cohort.same_as


@pytest.mark.parametrize(("name", "patients"), [("kirc", 341), ("ov", 439), ("clinic/gbm_layers", 587)])
def test_real_patients_who_match_in_one_layer_alone_stay_apart(real_data, name, patients):
    cohort = read_cohort(load_study(str(real_data / name / "study.yaml"))).cohort
    assert (len(cohort.outcome), cohort.same_as) == (patients, {})


def test_a_new_cohort_counts_a_patient_once_even_if_their_ids_differ_in_outcome(tmp_path):
    profiles, outcome = with_repeats(0.1), COHORT.outcome.take(ROWS)
    outcome = Outcome(outcome.time + 40 * (profiles.patients == "Q0"), outcome.event)
    study = write_study(Cohort(profiles, outcome, pd.DataFrame()), tmp_path / "new")
    reading = without_repeats(read_cohort(load_study(str(study))))
    assert len(reading.cohort.outcome) == reading.flow["patients"].iloc[-1] == N
    assert reading.removed.set_index("patient")["step"]["Q0"] == NOT_A_REPEAT
    assert reading.notes[-1].startswith("Left out 1 id")
    assert not any("same fold" in note for note in reading.notes)


@pytest.mark.parametrize("repeated_in", ["training", "external"])
def test_an_external_cohort_loses_a_training_patient_under_a_dropped_id(tmp_path, repeated_in):
    """The cohorts share no feature, so only the id Q0 can tell."""
    small = Small(tmp_path, ["Q0", *(f"S{number}" for number in range(39))])
    small.write()
    cohort = Cohort(with_repeats(0.1), COHORT.outcome.take(ROWS), pd.DataFrame())
    repeated = yaml.safe_load(write_study(cohort, tmp_path / "repeated").read_text())
    repeated["layers"] = {"mrna": repeated["layers"]["mrna"]}
    for keys in (repeated["layers"]["mrna"], repeated["clinical"]):
        keys["path"] = f"repeated/{keys['path']}"
    training, other = (repeated, small.spec) if repeated_in == "training" else (small.spec, repeated)
    small.spec = training | {"external": {"Other": {key: other[key] for key in ("layers", "clinical")}}}
    study = load_study(small.write())
    ((external, _),) = read_externals(study, read_cohort(study))
    patient = "Q0" if repeated_in == "training" else COHORT.profiles.patients[3]
    assert external.shared["patient"].tolist() == [patient]
    assert patient not in external.cohort.profiles.patients


def test_the_training_study_finds_a_patient_under_an_id_that_the_new_cohort_dropped(tmp_path):
    """The cohorts share no feature, so only the id Q0 can tell."""
    small = Small(tmp_path, ["Q0", *(f"S{number}" for number in range(39))])
    training = read_cohort(load_study(small.write()))
    study = write_study(
        Cohort(with_repeats(0.1), COHORT.outcome.take(ROWS), pd.DataFrame()), tmp_path / "new"
    )
    known = KnownPatients.of(training.cohort, training.genes)
    shared = find_known_patients(read_cohort(load_study(str(study))).cohort, [known]).shared
    assert shared[["patient", "same_as"]].to_numpy().tolist() == [[COHORT.profiles.patients[3], "Q0"]]
