"""Result folders of every released format still open whole, and their models give the same calls."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prognotype
from new_cohorts import part
from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import FORMAT_VERSION, is_whole
from prognotype.artifacts.results import StoredResult
from prognotype.core.plan import RunOptions
from prognotype.runner.same_study import refuse_another_study
from prognotype.simulation import write_study
from prognotype.stages.ingest import ingest

ARCHIVES = sorted(Path(__file__).parent.glob("result*.tar.xz"))


def test_every_format_has_its_result():
    assert [archive.name for archive in ARCHIVES] == [f"result{n + 1}.tar.xz" for n in range(FORMAT_VERSION)]


def test_every_file_table_and_model_opens(released):
    folder = released / "result"
    result = prognotype.open_result(folder)
    assert is_whole(folder)
    assert result.summary == json.loads((folder / "summary.json").read_bytes())
    assert result.report.read_text(encoding="utf-8").rstrip().endswith("</html>")
    stored = sorted(folder.glob("tables/*.parquet"))
    assert len(stored) > 50
    for path in stored:
        pd.testing.assert_frame_equal(result.table(path.stem), pd.read_parquet(path))
    for method in result.summary["methods"]:
        assert result.model(method).method == method


def test_the_primary_model_gives_the_calls_that_it_gave(released):
    model = prognotype.open_result(released / "result").model()
    calls = model.predict({layer: released / f"{layer}.tsv" for layer in model.features})
    expected = pd.read_csv(released / "expected.tsv", sep="\t")
    assert calls["sample"].tolist() == expected["sample"].tolist()
    assert calls["subtype"].notna().all()
    for column in expected.select_dtypes("number").dropna(axis=1, how="all"):
        np.testing.assert_allclose(calls[column].astype(float), expected[column], atol=1e-3, err_msg=column)


def test_a_rerun_is_told_from_another_study(released, tmp_path):
    def check(name, patients):
        study = write_study(part(patients, ["mrna", "methylation"]), tmp_path / name)
        ingest(str(study), RunOptions(), tmp_path / name / "cohort")
        refuse_another_study(
            StoredResult(str(released / "result")), CohortArtifact(tmp_path / name / "cohort")
        )

    check("grown", range(150))
    with pytest.raises(prognotype.InputError, match="another study"):
        check("other", range(150, 300))
