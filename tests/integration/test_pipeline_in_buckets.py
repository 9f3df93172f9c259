import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from prognotype.artifacts.folder import is_whole
from runs import (
    WITH_NETWORKS,
    WITHOUT_NETWORKS,
    assert_same_findings,
    flags,
    prognotype,
    run_pipeline,
    small_cohort,
    small_study,
)

pytestmark = pytest.mark.integration


@pytest.fixture
def launch(bucket, tmp_path):
    """Upload a study, run the pipeline on it, and fetch the result that latest.json points to."""
    assert prognotype("compile", "--out", tmp_path / "pipeline.yaml", "--set", "train_tasks=2") == 0

    def run(study, options):
        addresses = {"study": f"{bucket.upload(study.parent, 'study')}/study.yaml"}
        addresses["output"] = f"{bucket.address}/runs"
        finished = run_pipeline(tmp_path / "pipeline.yaml", tmp_path / "root", **addresses, **options)
        assert finished.returncode == 0, finished.stdout
        runs = bucket.download("runs", tmp_path / "runs")
        return runs / json.loads((runs / "latest.json").read_text())["run_id"]

    return run


@pytest.mark.parametrize("bucket", ["gs"], indirect=True)
def test_from_a_bucket_to_a_bucket_with_grouped_seeds_equals_the_local_run(launch, tmp_path):
    study = small_study(tmp_path / "study")
    result = launch(study, WITH_NETWORKS)
    assert len(list(tmp_path.glob("root/**/train-networks*/**/replicates.json"))) == 2
    assert prognotype("run", study, "--out", tmp_path / "local", *flags(WITH_NETWORKS)) == 0
    assert_same_findings(result, tmp_path / "local")
    assert sorted(path.name for path in result.parent.iterdir()) == [result.name, "latest.json"]


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_a_cohort_that_grows_at_one_address_keeps_its_folds_and_is_compared(launch, tmp_path):
    everyone, early = small_cohort(), np.arange(100) % 5 > 0
    fewer = replace(
        everyone,
        profiles=everyone.profiles.take(early),
        outcome=everyone.outcome.take(early),
        descriptors=everyone.descriptors[early].reset_index(drop=True),
    )
    studies = [small_study(tmp_path / name, cohort) for name, cohort in [("80", fewer), ("100", everyone)]]
    results = [launch(study, WITHOUT_NETWORKS) for study in studies]
    assert prognotype("run", studies[0], "--out", tmp_path / "local", *flags(WITHOUT_NETWORKS)) == 0
    assert_same_findings(results[0], tmp_path / "local")
    assert all(map(is_whole, results))

    first, second = (json.loads((result / "summary.json").read_text()) for result in results)
    assert [(run["run_number"], run["patients"]) for run in (first, second)] == [(1, 80), (2, 100)]
    assert [(run["run_number"], run["patients"]) for run in second["earlier_runs"]] == [(1, 80)]
    assert (first["prospective"], second["prospective"]["patients"]) == (None, 20)
    assert (second["changes"]["patients_added"], second["changes"]["folds_changed"]) == (20, 0)
    assert "false verdict" in (results[1] / "report.html").read_text()

    before, after = (pd.read_parquet(result / "tables" / "folds.parquet") for result in results)
    assert (len(before.merge(after)), len(after)) == (80, 100)

    assert launch(studies[1], WITHOUT_NETWORKS) == results[1]
    ran = [output.parent.name for output in tmp_path.glob("root/**/executor_output.json")]
    assert (ran.count("nothing-changed"), ran.count("report-2")) == (1, 2)
    assert not list(tmp_path.glob("root/**/train-networks*"))
