"""The keys that settle how a file is read work through ``predict --set``."""

import pandas as pd

from runs import prognotype


def test_a_long_table_with_spaces_and_a_code_for_a_missing_age(result, new_files, tmp_path, capsys):
    def predict(mrna, clinical, *settings):
        options = [f"--layer=mrna={mrna}", f"--clinical={clinical}", *(f"--set={key}" for key in settings)]
        status = prognotype("predict", result.folder / "models/compact-rsc", *options, "--out=-")
        shown = capsys.readouterr()
        return shown.err if status else shown.out

    one = pd.read_table(new_files / "mrna.tsv", index_col=0).iloc[:, :1].rename_axis("gene")
    one.to_csv(tmp_path / "wide.csv")
    one.melt(var_name="id", ignore_index=False).to_csv(tmp_path / "long.txt", sep=" ")
    clinical = pd.read_table(new_files / "clinical.tsv", index_col=0).loc[one.columns].rename_axis("")
    clinical.assign(age=None).to_csv(tmp_path / "empty.csv")
    clinical.assign(age=-999).to_csv(tmp_path / "coded.csv")

    expected = predict(tmp_path / "wide.csv", tmp_path / "empty.csv")
    assert expected.splitlines()[1].startswith(one.columns[0])
    files = tmp_path / "long.txt", tmp_path / "coded.csv"
    assert "`separator: space`" in predict(*files)
    keys = ["mrna.separator=space", "mrna.long.sample=id", "mrna.long.feature=gene", "mrna.long.value=value"]
    assert "age: the value is far off the training scale (a code" in predict(*files, *keys)
    clinical.assign(age=-1).to_csv(tmp_path / "minus_one.csv")
    assert "age: the value is far off" in predict(files[0], tmp_path / "minus_one.csv", *keys)
    assert predict(*files, *keys, "clinical.missing_values.age=-999") == expected
