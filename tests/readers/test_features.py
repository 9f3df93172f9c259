"""Feature names, scales, and the outcome among the features."""

import numpy as np
import pandas as pd
import pytest

from readers.studies import frame


def add_rows(study, rows):
    extra = pd.DataFrame([[value] * 40 for _, value in rows], [name for name, _ in rows], study.patients)
    study.matrix = pd.concat([study.matrix, extra])


@pytest.mark.parametrize("step", [1, -1])
def test_unusable_and_repeated_genes_in_any_order(small, step):
    dropped = ["?", "?", "ENSG00000002586.20_PAR_Y", "2-Sep", "2021-03-01", "40432", "__no_feature", "Total"]
    kept = ["?|100130426", "SEPT2", "MARCH1", "DEC1", "EFS", "OS9"]
    add_rows(small, [(name, 1) for name in dropped + kept] + [("TP53", 2), ("TP53", np.nan), ("TP53", 5)])
    small.matrix = small.matrix[::step]
    reading = small.read()
    assert list(frame(reading).index) == sorted([*kept, "TP53", *(f"GENE{n}" for n in range(6))])
    assert (frame(reading).loc["TP53"] == 3.5).all()
    assert reading.notes == [
        "Layer mrna: Left out 2 features without a name: '?'.",
        "Layer mrna: Left out 1 feature on the Y copy of a pseudoautosomal region: "
        "'ENSG00000002586.20_PAR_Y'.",
        "Layer mrna: Left out 2 features holding a total or unassigned reads: 'Total', '__no_feature'.",
        "Layer mrna: Left out 3 features whose symbol a spreadsheet turned into a date: "
        "'2-Sep', '2021-03-01', '40432'.",
        "Layer mrna: Averaged the rows of 1 repeated name: 'TP53'.",
    ]


def test_repeated_counts_are_summed_and_entrez_ids_are_no_dates(small):
    small.matrix = (small.matrix * 100).round().set_axis(["1", "7157", "40432", "672", "672", "55"])
    small.layer["scale"] = "counts"
    values = frame(small.read())
    assert list(values.index) == ["1", "40432", "55", "672", "7157"]
    assert values.loc["672"].tolist() == small.matrix.loc["672"].sum().tolist()


def test_proteomics(small):
    names = ["P04637", "P69905;P68871", "Q9Y6K9-2", "CON__P02768", "REV__Q00001", "O15111"]
    small.matrix = (4**small.matrix).round().set_axis(names)
    small.matrix.iloc[0, :15] = 0
    small.layer |= {"kind": "protein", "scale": "linear"}
    reading = small.read()
    layer = reading.cohort.profiles.layers["mrna"]
    assert (layer.max_missing, layer.impute) == (0.5, "minimum")
    assert list(layer.features) == ["O15111", "P04637", "P69905;P68871", "Q9Y6K9-2"]
    assert frame(reading).loc["P04637"].isna().sum() == 15
    small.layer |= {"max_missing": 0, "impute": "knn"}
    layer = small.read().cohort.profiles.layers["mrna"]
    assert (layer.max_missing, layer.impute) == (0, "knn")


def test_a_layer_without_one_usable_feature(small):
    small.matrix = small.matrix.mask(np.indices((6, 40)).sum(axis=0) % 2 == 0)
    assert "every feature is missing or zero in over 20%" in small.error()


@pytest.mark.parametrize(
    ("values", "declared", "evidence", "likely"),
    [
        (lambda logged: logged, "counts", "look logged", "log"),
        (lambda logged: logged, "linear", "look logged", "log"),
        (lambda logged: (logged - 8) / 2, "counts", "negative", "log or zscore"),
        (lambda logged: logged, "zscore", "not centred", "log"),
        (lambda logged: logged / 2 + 1, "beta", "240 of 240 values lie outside 0 to 1", "log"),
        (lambda logged: (2**logged).round(), "log", "too large", "counts"),
        (lambda logged: (2**logged).round(), "log2p1", "too large", "counts"),
        (lambda logged: 1e6 * 2**logged / (2**logged).sum(), "counts", "sums to a million", "linear"),
    ],
)
def test_values_that_contradict_the_scale(small, values, declared, evidence, likely):
    small.matrix = values(small.matrix)
    small.layer["scale"] = declared
    message = small.error()
    assert message.startswith("Layer mrna: ")
    assert evidence in message
    assert message.endswith(f"The likely scale is {likely}.")


@pytest.mark.parametrize(("divisor", "scale"), [(1, "counts"), (7.3, "linear")])
def test_xenas_logarithm_is_undone_once(small, divisor, scale):
    raw = (2**small.matrix).round() / divisor
    small.matrix = np.log2(raw + 1)
    small.layer["scale"] = "log2p1"
    reading = small.read()
    assert reading.cohort.profiles.layers["mrna"].scale == scale
    np.testing.assert_allclose(frame(reading), raw, rtol=1e-5)


@pytest.mark.parametrize("name", ["OS", "OS.time", "status", "vital_status", "PFS_MONTHS", "Nachbeobachtung"])
def test_a_feature_named_like_the_outcome(small, name):
    small.clinical = small.clinical.rename(columns={"time": "Nachbeobachtung"})
    small.outcome["time"] = "Nachbeobachtung"
    small.matrix = small.matrix.T.assign(**{name: 1.0})
    assert f"the outcome is among the features, as '{name}'" in small.error()
    small.layer["ignore_columns"] = name
    assert len(frame(small.read())) == 6


@pytest.mark.parametrize(
    ("copy", "what"),
    [
        (lambda table: (table["time"] / 365.25).round(2), "time"),
        (lambda table: np.log2(table["time"]), "time"),
        (lambda table: table["time"].rank().mask(table.index == 3), "time"),
        (lambda table: 2 - table["event"], "event"),
    ],
)
def test_a_copy_of_the_outcome_under_another_name(small, copy, what):
    small.matrix.loc["V17"] = copy(small.clinical).to_numpy()
    assert f"the feature 'V17' is a copy of the {what}" in small.error()


def test_clinical_numbers_beside_the_features_are_listed(small):
    small.matrix = small.matrix.T.assign(Age=5.0, batch=2)
    assert "'Age', 'batch' would count among the mrna features" in small.error()
    small.layer["kind"] = "other"
    assert len(frame(small.read())) == 8


def test_a_strong_marker_and_a_constant_are_no_copies(small):
    noise = np.random.default_rng(1).normal(0, 0.3, 40)
    small.matrix.loc["MARKER"] = np.log(small.clinical["time"]).to_numpy() + noise
    small.matrix.loc["FLAT"] = 0.1
    assert len(frame(small.read())) == 8


def test_cycles_are_read_so_that_higher_means_more(small):
    expression = small.matrix.copy()
    small.matrix = (36 - expression).astype(object)
    assert "declare `scale: ct`" in " ".join(small.read().notes)

    small.layer["scale"] = "ct"
    small.matrix.iloc[0, :2] = ["Undetermined", 999]
    expression.iloc[0, :2] = np.nan
    reading = small.read()
    np.testing.assert_allclose(frame(reading), expression + 4, atol=1e-5)
    assert reading.cohort.profiles.layers["mrna"].impute == "minimum"
