from dataclasses import replace

import numpy as np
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
