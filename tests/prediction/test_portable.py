"""A portable model of risk groups keeps their meaning."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import prognotype
from new_cohorts import external_entry, frames, part, with_layer
from prognotype.evaluation.external import validate_in_other_cohorts
from prognotype.prediction import transfer
from prognotype.prediction.portable import RIDGE_PENALTY, ridge
from prognotype.prediction.saved import read_card
from stage_runs import find_subtypes


def test_ridge_and_its_left_out_predictions_equal_scikit_learns():
    random = np.random.default_rng(0)
    x, target, scales = random.normal(2, 1, (25, 40)), random.normal(3, 1, 25), random.uniform(0.1, 1, 40)
    score, left_out = ridge(x, target, scales)
    peer = Ridge(RIDGE_PENALTY)
    np.testing.assert_allclose(score.apply(x)[:, 0], peer.fit(x * scales, target).predict(x * scales))
    np.testing.assert_allclose(left_out, cross_val_predict(peer, x * scales, target, cv=LeaveOneOut()))


def test_risk_groups_keep_their_shares_and_report_their_held_out_agreement(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "needs_portable_model", lambda *_: True)
    new = part(range(200, 420), ["mrna", "methylation"])
    external = {"E": external_entry(part(range(200, 420), ["mrna"]), tmp_path / "e")}
    run = find_subtypes(
        part(range(200), ["mrna", "methylation"]),
        tmp_path,
        study={"external": external},
        methods=("ridge-cox",),
        repeats=1,
        permutations=0,
    )
    tables = validate_in_other_cohorts(run.cohort, run.subtypes)
    calls = tables["external_calls"].dropna(subset="subtype")
    np.testing.assert_allclose(np.bincount(calls["subtype"].astype(int)) / 220, 1 / 3, atol=0.08)
    assert calls.sort_values("risk")["subtype"].is_monotonic_increasing
    parent = prognotype.load_model(run.subtypes / "models/ridge-cox").predict(frames(new))
    agreement = (parent["subtype"][calls.index] == calls["subtype"]).mean()
    assert tables["external"]["agreement"].item() == pytest.approx(agreement, abs=0.1)


def test_agreement_leaves_out_patients_who_lack_the_portable_models_layer(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "needs_portable_model", lambda *_: True)
    cohort = part(range(240), ["mrna", "methylation"])
    values = cohort.profiles.layers["mrna"].values.copy()
    values[::2] = np.nan
    study = {
        "missing_layers": "keep",
        "external": {"E": external_entry(part(range(240, 300), ["mrna"]), tmp_path / "e")},
    }
    options = {"methods": ("molecular-subtypes",), "repeats": 1, "permutations": 0}
    run = find_subtypes(with_layer(cohort, "mrna", values=values), tmp_path, study=study, **options)
    assert read_card(str(run.subtypes / "models/molecular-subtypes/portable")).agreement > 0.9
