from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from new_cohorts import on_another_platform, part, with_ids, with_layer
from prognotype.readers.cohort.known_patients import KnownPatients, find_known_patients
from prognotype.readers.omics.genes import GeneTable, match_features

TRAINING = part(range(150))


def renamed(rows, layers=None):
    return with_ids(part(rows, layers), [f"E{number}" for number in range(len(rows))])


def pairs(known, other):
    overlap = find_known_patients(other, [KnownPatients.of(known, GeneTable())])
    return dict(overlap.shared[["patient", "same_as"]].to_numpy())


def test_strangers_of_the_same_subtypes_are_not_taken_for_twins():
    assert pairs(TRAINING, renamed(range(150, 420))) == {}


@pytest.mark.parametrize("layer", ["mrna", "mirna", "methylation"])
def test_a_renamed_copy_is_caught_in_any_layer(layer):
    assert pairs(TRAINING, renamed([7, 7, 7, *range(150, 170)], [layer])) == dict.fromkeys(
        ["E0", "E1", "E2"], "P00007"
    )


def test_a_whole_renamed_cohort_is_caught():
    assert pairs(TRAINING, renamed(range(150))) == {f"E{n}": f"P{n:05}" for n in range(150)}


def test_the_same_tumour_on_another_platform_is_caught():
    other = on_another_platform(renamed([*range(10), *range(150, 250)], ["mrna"]), noise=0.4)
    other = with_layer(other, "mrna", features=TRAINING.profiles.layers["mrna"].features)
    assert pairs(TRAINING, other) == {f"E{n}": f"P{n:05}" for n in range(10)}


def test_two_quiet_genomes_are_not_one_patient():
    def as_copy_number(cohort):
        layer = cohort.profiles.layers["mrna"]
        values = np.round(layer.values - layer.values.mean(axis=0))
        values[0] = 0
        profiles = replace(cohort.profiles, layers={"cnv": replace(layer, kind="cnv", values=values)})
        return replace(cohort, profiles=profiles)

    assert pairs(as_copy_number(TRAINING), as_copy_number(renamed(range(150, 250)))) == {}


def test_ids_match_across_letter_case():
    other = with_ids(part(range(150, 170)), ["p00003", *(f"E{n}" for n in range(19))])
    assert pairs(TRAINING, other) == {"p00003": "P00003"}


def test_features_match_by_name_then_by_gene():
    genes = GeneTable(
        {"ENSG01": "TP53", "P53": "TP53", "TP53": "TP53", "ENSG02": "MYC", "ENSG03": "MYC", "MYC": "MYC"}
    )
    wanted = np.array(["ENSG01.4", "ENSG02.1", "ENSG03.1", "ENSG04.2", "Own", "absent"], dtype=object)
    offered = np.array(["OWN", "P53", "TP53", "MYC", "ENSG04.7", "Own"], dtype=object)
    assert match_features(wanted, offered, genes).tolist() == [2, -1, -1, 4, 5, -1]


def records_of(cohort, risks):
    outcome = cohort.outcome
    columns = {"day": outcome.time, "event": outcome.event, "risk": risks}
    return KnownPatients(pd.DataFrame(columns, cohort.profiles.patients, dtype=float))


def with_times(cohort, times):
    return replace(cohort, outcome=replace(cohort.outcome, time=times))


RISKS = np.random.default_rng(0).normal(size=420)
RECORDED = records_of(TRAINING, RISKS[:150])
IN_MONTHS = np.ceil(TRAINING.outcome.time / 30.4375) * 30.4375
UNRELATED = np.random.default_rng(1).permutation(TRAINING.outcome.time) + 0.25


def found(cohort, risks=None, known=RECORDED):
    return find_known_patients(cohort, [known], risks).shared["evidence"].value_counts().to_dict()


def test_a_result_folder_knows_its_ids_under_another_unit_of_time_or_endpoint():
    assert found(with_times(TRAINING, IN_MONTHS)) == {"id": 150}
    measured_again = RISKS[:150] + np.random.default_rng(2).normal(size=150)
    assert found(with_times(TRAINING, UNRELATED), measured_again) == {"id": 150}


def test_a_renamed_patient_is_known_by_an_identical_risk_or_by_follow_up():
    mixed = renamed(range(110, 300))
    another_endpoint = with_times(mixed, np.random.default_rng(3).uniform(1, 3000, 190))
    assert found(another_endpoint, RISKS[110:300]) == {"risk score": 40}
    shared = find_known_patients(mixed, [RECORDED]).shared
    assert set(shared["evidence"]) == {"follow-up"}
    assert {f"E{n}" for n in range(40)} <= set(shared["patient"])
    assert len(shared) < 50


def test_other_people_who_are_numbered_alike_stay():
    strangers = with_ids(part(range(150, 300)), TRAINING.profiles.patients)
    overlap = find_known_patients(strangers, [RECORDED], RISKS[150:300])
    assert (len(overlap.shared), overlap.namesakes) == (0, 150)


def test_follow_up_in_whole_months_and_few_distinct_risks_do_not_make_strangers_the_same():
    strangers = renamed(range(150, 420))
    strangers = with_times(strangers, np.ceil(strangers.outcome.time / 30.4375) * 30.4375)
    known = records_of(with_times(TRAINING, IN_MONTHS), RISKS[:150].round())
    assert found(strangers, RISKS[150:].round(), known) == {}


def test_an_id_that_a_study_of_several_cohorts_prefixed_is_still_known():
    prefixed = records_of(with_ids(TRAINING, "North/" + TRAINING.profiles.patients), RISKS[:150])
    (known,) = prefixed.under_own_ids()
    assert found(with_times(TRAINING, IN_MONTHS), known=known) == {"id": 150}
