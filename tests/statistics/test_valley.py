import numpy as np
import pytest

from prognotype.statistics.valley import find_valley

ONE_PEAK = {
    "normal": lambda random: random.normal(size=200),
    "skewed": lambda random: random.lognormal(size=200),
    "heavy tails": lambda random: random.standard_t(2, size=200),
    "spike beside a plateau": lambda random: np.append(random.random(100), random.random(100) * 0.05),
    "flat": lambda random: random.random(200),
}


@pytest.mark.parametrize("shape", ONE_PEAK)
def test_one_peak_rarely_shows_a_valley(shape):
    random = np.random.default_rng(0)
    false_valleys = sum(find_valley(ONE_PEAK[shape](random)).p < 0.05 for _ in range(60))
    # The 99th percentile of 60 tests at the 5% level.
    assert false_valleys <= 7


@pytest.mark.parametrize("minority", [100, 40])
def test_the_valley_between_two_clusters_is_found(minority):
    values = np.random.default_rng(0).normal(size=200) + 6 * (np.arange(200) < minority)
    found = find_valley(values)
    assert found.p < 0.01
    assert 2 < found.position < 4


def test_the_depth_of_a_worked_case():
    found = find_valley(np.repeat([0.0, 1.0], [16, 40]))
    assert found.depth == pytest.approx(np.sqrt(16.375) - np.sqrt(0.375) + 1)
    assert found.position == pytest.approx(0.5, abs=0.02)


def test_equal_values_have_no_valley():
    assert find_valley(np.ones(50)).p == 1
