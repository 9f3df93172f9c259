import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from runs import prognotype

pytestmark = pytest.mark.integration
RELEASED = Path(__file__).parents[1] / "prediction/data/format1/default"


def test_model_files_and_output_may_all_be_in_a_bucket(bucket):
    folder = bucket.upload(RELEASED, "models")
    layers = [f"--layer={name}={folder}/{name}.tsv" for name in ("mrna", "mirna")]
    more = ["--clinical", f"{folder}/clinical.tsv", "--out", f"{bucket.address}/out/calls.tsv"]
    assert prognotype("predict", f"{folder}/compact-rsc/", *layers, *more) == 0

    calls = pd.read_csv(io.BytesIO(bucket.contents("out")["calls.tsv"]), sep="\t")
    expected = pd.read_csv(RELEASED / "expected.tsv", sep="\t").query("model == 'compact-rsc+clinical'")
    np.testing.assert_allclose(calls["risk"], expected["risk"], atol=1e-4)
