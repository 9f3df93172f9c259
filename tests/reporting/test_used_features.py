"""A gene that only one subtype expresses is used, and users are told how many features are."""

import json

import numpy as np

from new_cohorts import part, with_layer
from prognotype.simulation import write_study
from reports import run
from runs import prognotype


def test_inspect_and_the_report_count_the_features_that_the_model_uses(tmp_path, capsys):
    cohort = part(range(60), ["mirna"])
    values = cohort.profiles.layers["mirna"].values.copy()
    values[20:, :5] = 0  # Five markers of a third of the patients.
    values[:, 5:8] = 0
    values[:30, 8] = np.nan
    study = write_study(with_layer(cohort, "mirna", values=values, scale="linear"), tmp_path)
    assert not prognotype("inspect", study, "--json")
    layer = json.loads(capsys.readouterr().out)["layers"]["mirna"]
    assert (layer["features"], layer["used_features"]) == (40, 36)
    result = run(study, methods=("ridge-cox",), repeats=0)
    assert result.table("layers")["used_features"].tolist() == [36]
    assert "mirna (36 of 40 features)" in result.page.sections["provenance"]
