"""PyDESeq2, as we call it, against DESeq2. data/differential.R made the counts and the answers."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from prognotype.core.errors import FitFailure
from prognotype.statistics.deseq import are_counts, deseq

DATA = Path(__file__).parent / "data"
COUNTS = pd.read_table(DATA / "differential_counts.tsv").to_numpy(dtype=float).T
R = pd.read_table(DATA / "differential_deseq2.tsv", comment="#")
IN_GROUP = np.arange(24) >= 14


@pytest.mark.parametrize("processes", [1, 2])
def test_matches_deseq2_in_silence(capfd, monkeypatch, processes):
    monkeypatch.setattr("prognotype.statistics.deseq.allowed_threads", lambda: processes)
    monkeypatch.setattr("prognotype.statistics.deseq.GENES_PER_PROCESS", 1)
    filters = list(warnings.filters)
    ours = deseq(COUNTS, IN_GROUP)
    expressed = R["mean"] > 50
    # Among them is a gene with one wild count, whose fold change is small only if that count is replaced.
    assert expressed[COUNTS.max(axis=0).argmax()]
    assert_allclose(ours["difference"][expressed], R["difference"][expressed], rtol=0.02)
    assert_allclose(np.log10(ours["p"][expressed]), np.log10(R["p"][expressed]), rtol=0.05, atol=0.02)
    assert (ours["q"] < 0.05).tolist() == (R["q"] < 0.05).tolist()
    assert capfd.readouterr() == ("", "")
    assert warnings.filters == filters


def test_a_zero_in_every_gene_still_gives_fold_changes(monkeypatch):
    monkeypatch.delattr("pydeseq2.dds.DeseqDataSet._fit_iterate_size_factors")
    expressed = np.flatnonzero(R["mean"] > 50)[:48]
    counts = COUNTS[:, expressed]
    counts[np.arange(48) % 24, np.arange(48)] = 0
    assert np.corrcoef(deseq(counts, IN_GROUP)["difference"], R["difference"][expressed])[0, 1] > 0.95


@pytest.mark.parametrize(
    ("counts", "reason"),
    [(np.full((24, 12), 100.0), "Poisson"), (np.vstack([COUNTS[1:, :12], np.zeros(12)]), "no counts")],
)
def test_counts_that_the_model_cannot_describe_fail_with_a_reason(counts, reason):
    with pytest.raises(FitFailure, match=reason):
        deseq(counts, IN_GROUP)


@pytest.mark.parametrize(("value", "expected"), [(0, True), (2.5, False), (-1, False), (np.nan, False)])
def test_only_whole_numbers_without_gaps_are_counts(value, expected):
    assert are_counts(np.array([[3, value]])) == expected
