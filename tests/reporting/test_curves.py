import numpy as np
import pytest
from pandas import concat

from prognotype.core.cohort import Outcome
from prognotype.reporting.curves import halves_figure, survival_figure
from prognotype.reporting.drawing import house_style, to_svg
from prognotype.reporting.groups import Groups
from prognotype.statistics.kaplan_meier import kaplan_meier

GROUPS = Groups("subtype", 2)
KINDS = {
    "subtypes": ("subtype", (0, 1), lambda table: survival_figure({"Title": table}, "survival", GROUPS)),
    "halves": ("level", ("low", "high"), lambda table: halves_figure([("Title", table)], "survival")),
}


def drawn(kind, patients):
    """Two groups' outcomes, and their figure."""
    column, names, draw = KINDS[kind]
    rng = np.random.default_rng(0)
    groups = [Outcome(rng.exponential(mean, patients), rng.random(patients) < 0.5) for mean in (900, 400)]
    curves = [kaplan_meier(group).assign(**{column: name}) for group, name in zip(groups, names, strict=True)]
    with house_style():
        return groups, draw(concat(curves))


@pytest.mark.parametrize("kind", KINDS)
def test_each_curve_has_its_interval_censoring_marks_and_numbers_at_risk(kind):
    groups, figure = drawn(kind, 60)
    (plot,) = figure.axes
    assert plot.get_xlabel() == "Years"
    at_risk = [np.sum(group.time >= 365.25 * year) for group in groups for year in plot.get_xticks()]
    assert [int(text.get_text()) for text in plot.texts if text.get_text().isdigit()] == at_risk
    marks = [line for line in plot.lines if line.get_marker() == "|"]
    for group, line, band in zip(groups, marks, plot.collections, strict=True):
        assert line.get_xdata() == pytest.approx(np.sort(group.time[~group.event]) / 365.25)
        limits = kaplan_meier(group)[["lower", "upper"]].to_numpy()
        assert set(band.get_paths()[0].vertices[:, 1]) == set(limits.ravel())


def test_a_figure_of_very_many_patients_stays_small_and_true():
    groups, figure = drawn("subtypes", 20_000)
    with house_style():
        assert len(to_svg(figure, "many")) < 300_000
    exact, (time, survival) = kaplan_meier(groups[0]), figure.axes[0].lines[0].get_data()
    shown = survival[np.searchsorted(time, exact["day"] / 365.25, side="right") - 1]
    assert np.abs(shown - exact["survival"]).max() < 0.02
