"""Splits patients at the gaps that hold in held-out patients, and then again inside each group."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import has_layer
from prognotype.statistics.gaps import SCALES, Candidate, Whitened, candidate_splits, held_out_places, is_bend
from prognotype.statistics.valley import find_valley

# No valley beside fewer patients can pass the test. The share keeps a large cohort's outliers from a group.
SMALLEST_GROUP, SMALLEST_SHARE = 12, 0.03
# The promise that earns a split its test, and the p that it must reach, given that a few are tested.
WORTH_A_TEST, PROOF_P = 2.2, 0.025
# A fold only has to recognise the gaps that the whole cohort proves, so it keeps a split on this promise.
FOLD_PROMISE = 3.0
# Held-out places must correlate this well with a split, or their valley is that of another gap.
SAME_SIDES = 0.6
FAILED_TESTS, MOST_ARTEFACTS, MOST_GROUPS = 3, 6, 10
# The joined layers are searched less deeply, and give way to one layer that shows the same gap.
JOINED_COMPONENTS, JOINED_DISCOUNT = 40, 0.85
# Cramér's V at which a gap is said to follow a batch or site, and at which it is the declared batch.
FOLLOWS, IS_BATCH = 0.25, 0.8
FOLLOWS_P = 0.01
# A layer shows a split plainly if this many leading components predict this share of its variance.
PLAIN_COMPONENTS, PLAIN_SHARE = 10, 0.5


@dataclass(frozen=True)
class Gap:
    """A split of the patients in ``rows``, with their held-out ``places`` and the valley test's ``p``.

    It may follow a technical variable. An ``artefact`` is put down to that, and makes no subtypes.
    """

    layers: tuple[str, ...]
    rows: Integers
    split: Candidate
    places: Floats | None = None
    p: float = np.nan
    follows: str | None = None
    artefact: bool = False


@dataclass(frozen=True)
class GapSearch:
    """``layers`` hold components, NaN where absent. ``technical`` has batches, sites, depths and the like."""

    layers: dict[str, Floats]
    technical: pd.DataFrame
    whole_cohort: bool

    def groups(self, k: int | None = None) -> tuple[Integers, list[Gap]]:
        """Each patient's group, or -1 if they lack the layers of a gap, and the gaps in the order found."""
        labels = np.zeros(len(self.technical), dtype=int)
        waiting, gaps = [(0, self)], []
        while waiting and (new := labels.max() + 1) < (k or MOST_GROUPS):
            group, search = waiting.pop(0)
            search, in_group = search._gaps_in(np.flatnonzero(labels == group))
            gaps += in_group
            if in_group and not in_group[-1].artefact:
                labels[labels == group] = -1
                labels[in_group[-1].rows] = np.where(in_group[-1].split.side, new, group)
                waiting += [(group, search), (new, search)]
        return labels, gaps

    @property
    def _smallest(self) -> int:
        fewest = SMALLEST_GROUP if self.whole_cohort else SMALLEST_GROUP * 3 // 4
        return max(fewest, round(SMALLEST_SHARE * len(self.technical)))

    def _gaps_in(self, rows: Integers) -> tuple["GapSearch", list[Gap]]:
        """A search that is blind to a group's artefacts; and those, followed by its best other gap."""
        search, pool, failures = self, self._candidates(rows, self.layers), 0
        gaps: list[Gap] = []
        while pool and failures < FAILED_TESTS and len(gaps) < MOST_ARTEFACTS:
            pool.sort(key=lambda gap: gap.split.promise * (JOINED_DISCOUNT if gap.layers[1:] else 1))
            gap = search._tested(pool.pop())
            if gap is None:
                failures += 1
                continue
            gaps.append(gap := search._named(gap))
            if not gap.artefact:
                break
            search = search._blind_to(gap)
            pool = [other for other in pool if set(other.layers).isdisjoint(gap.layers)]
            pool += search._candidates(rows, gap.layers)
        return search, gaps

    def _points(self, layers: tuple[str, ...], rows: Integers) -> Floats:
        width = JOINED_COMPONENTS if layers[1:] else None
        return np.hstack([self.layers[name][rows, :width] for name in layers])

    def _candidates(self, rows: Integers, layers: Iterable[str]) -> list[Gap]:
        """The promising splits in each of these layers, and in all the layers together."""
        gaps, least = [], WORTH_A_TEST if self.whole_cohort else FOLD_PROMISE
        for view in dict.fromkeys([*((name,) for name in layers), tuple(self.layers)]):
            present = rows[~np.isnan(self._points(view, rows)).any(axis=1)]
            if len(present) >= 2 * self._smallest:
                white = Whitened.of(self._points(view, present))
                scales, effort = SCALES[:-1] if view[1:] else SCALES, 3 if self.whole_cohort else 1
                splits = candidate_splits(white, self._smallest, 2, scales, effort)
                gaps += [Gap(view, present, split) for split in splits if split.promise >= least]
        return gaps

    def _tested(self, gap: Gap) -> Gap | None:
        """The gap with its evidence, if held-out patients show a valley between its two sides."""
        points, side = self._points(gap.layers, gap.rows), gap.split.side
        if is_bend(points, side):
            return None
        if not self.whole_cohort:
            return gap
        places = held_out_places(points, gap.split, self._smallest)
        placed = ~np.isnan(places)
        if placed.mean() < 0.5 or np.corrcoef(places[placed], side[placed])[0, 1] < SAME_SIDES:
            return None
        p = find_valley(places[placed]).p
        return replace(gap, places=places, p=p) if p < PROOF_P else None

    def _named(self, gap: Gap) -> Gap:
        """Hospitals differ in their patients too, so a site is not blamed for a gap that is plain to see."""
        from prognotype.statistics.association import categorical_association

        for name, column in self.technical.iloc[gap.rows].items():
            side, column = gap.split.side[column.notna()], column.dropna()
            if isinstance(column.dtype, pd.CategoricalDtype):
                link = categorical_association(side * 1, column.cat.codes.to_numpy())
                if link.effect >= FOLLOWS and link.p < FOLLOWS_P:
                    is_batch = name == "batch" and link.effect >= IS_BATCH
                    gap = replace(gap, follows=str(name), artefact=is_batch or not self._is_plain(gap))
            elif _differ_twofold(column.to_numpy(), side):
                gap = replace(gap, follows=str(name), artefact=True)
            if gap.artefact:
                break
        return gap

    def _is_plain(self, gap: Gap) -> bool:
        """Whether two layers, or the only one, show the split plainly, as they do a tumour's lineage."""
        shows = []
        for components in self.layers.values():
            present = has_layer(points := components[gap.rows])
            if min((side := gap.split.side[present]).sum(), (~side).sum()) >= self._smallest / 2:
                _, places = Whitened.of(points[present, :PLAIN_COMPONENTS]).discriminant(side)
                shows.append(np.var(side - places) <= (1 - PLAIN_SHARE) * np.var(side))
        return sum(shows) >= min(2, len(shows))

    def _blind_to(self, gap: Gap) -> "GapSearch":
        """The same search, with the difference between the gap's sides projected out of its layers."""
        layers, side = dict(self.layers), gap.split.side
        for name in gap.layers:
            shift = layers[name][gap.rows[side]].mean(axis=0) - layers[name][gap.rows[~side]].mean(axis=0)
            layers[name] = layers[name] - np.outer(layers[name] @ shift, shift / (shift @ shift))
        return replace(self, layers=layers)


def _differ_twofold(values: Floats, side: Mask) -> bool:
    """Whether the sides hardly overlap in a positive quantity, and one has twice as much as the other."""
    if side.all() or not side.any():
        return False
    low, high = sorted((values[side], values[~side]), key=np.median)
    return bool(np.quantile(low, 0.8) < np.quantile(high, 0.2) and np.median(high) >= 2 * np.median(low))


def gap_tables(gaps: list[Gap]) -> dict[str, pd.DataFrame]:
    """A row per gap, and a row per gap and patient with their held-out place."""
    rows, places = [], []
    for number, gap in enumerate(gaps, start=1):
        side = gap.split.side
        smaller = min(side.sum(), (~side).sum())
        rows.append((number, " + ".join(gap.layers), len(side), smaller, gap.p, gap.follows, gap.artefact))
        places.append(pd.DataFrame({"row": gap.rows, "gap": number, "side": side, "place": gap.places}))
    table = pd.DataFrame(
        rows, columns=["gap", "layers", "patients", "smaller_side", "p", "follows", "artefact"]
    )
    tables = {"molecular_gaps": table.astype({"artefact": bool})}
    return tables | ({"molecular_places": pd.concat(places, ignore_index=True)} if gaps else {})
