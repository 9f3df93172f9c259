import pandas as pd

from prognotype.artifacts.folder import ArtifactWriter
from prognotype.artifacts.results import write_table


def test_a_column_for_a_patient_whose_id_starts_with_a_sign_is_written(tmp_path):
    write_table(ArtifactWriter(tmp_path, "report"), "scores", pd.DataFrame({"-01": [-0.5], "P2": [1.5]}))
    assert (tmp_path / "tables/scores.tsv").read_text() == "'-01\tP2\n-0.5\t1.5\n"
