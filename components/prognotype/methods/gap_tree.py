"""Splits patients at the gaps that hold in held-out patients, and then again inside each group.

A *gap* is a valley between two groups of patients, along some axis. The thresholds marked "tuned" were chosen
together on the planted, null and real cohorts of benchmarks/subtypes.py.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import BATCH, SITE, has_layer
from prognotype.methods.lookalikes import NEVER_SUBTYPES, NORMAL_TISSUE
from prognotype.statistics.gaps import SCALES, Candidate, Whitened, candidate_splits, held_out_places, is_bend
from prognotype.statistics.strata import stratum_contrasts
from prognotype.statistics.valley import find_valley

# A valley beside fewer patients cannot pass the valley test.
SMALLEST_GROUP = 12
# Tuned: it keeps a large cohort's outliers from becoming a group.
SMALLEST_SHARE = 0.03
# Tuned: the promise that earns a split its test.
WORTH_A_TEST = 2.2
# Half of the usual 0.05, because a few splits are tested.
PROOF_P = 0.025
# Tuned: a fold keeps a split of this promise untested. It need only recognise what the whole cohort proves.
FOLD_PROMISE = 3.0
# Tuned: held-out places must correlate this well with a split, or their valley is that of another gap.
SAME_SIDES = 0.6
# These only bound the time.
FAILED_TESTS = 3
MOST_ARTEFACTS = 6
MOST_GROUPS = 10
MOST_RESTARTS = 3
# Tuned: the joined layers are searched less deeply, and give way to one layer that shows the same gap.
JOINED_COMPONENTS = 40
JOINED_DISCOUNT = 0.85
# Tuned: the Cramér's V, and its p, at which a gap follows a batch or site.
FOLLOWS = 0.25
FOLLOWS_P = 0.01
# At this V, a split into halves and a variable of two levels agree on nine patients in ten.
EQUALS = 0.8
# Tuned: a layer shows a split plainly if this many leading components predict this share of its variance.
# The split that follows TCGA-LIHC's first three plates does not reach it.
PLAIN_COMPONENTS = 10
PLAIN_SHARE = 0.5

# The labels of a patient who lacks the layers of a gap, and of a sample of normal tissue.
UNPLACED = -1
NORMAL = -2


@dataclass(frozen=True)
class Gap:
    """A split of the patients in ``rows``, with their held-out ``places`` and the valley test's ``p``.

    It may follow a variable such as the site. An ``artefact`` is put down to that, and makes no subtypes.
    """

    layers: tuple[str, ...]
    rows: Integers
    split: Candidate
    places: Floats | None = None
    p: float = np.nan
    follows: str | None = None
    artefact: bool = False

    @property
    def priority(self) -> float:
        """The split of highest priority is tested first."""
        return self.split.promise * (JOINED_DISCOUNT if len(self.layers) > 1 else 1)


@dataclass(frozen=True)
class GapSearch:
    """``layers`` hold components, NaN where absent. ``lookalikes`` is the table of that name.

    The samples in ``normal_rows`` were found to be normal tissue, and take no part.
    """

    layers: dict[str, Floats]
    lookalikes: pd.DataFrame
    whole_cohort: bool
    normal_rows: tuple[int, ...] = ()

    def groups(self, k: int | None = None) -> tuple[Integers, list[Gap]]:
        """Each patient's group, or a negative label, and the gaps in the order found. It stops at ``k``."""
        labels, gaps = self._tree_with_restarts(k)
        if labels.max() > 0 or BATCH not in self.lookalikes:
            return labels, gaps
        # Many batches can crowd out a subtype without any one gap between them being proved.
        search = self.blind_to(gaps)
        shifts = {name: search._batch_shifts(components) for name, components in search.layers.items()}
        if not any(shifts.values()):
            return labels, gaps
        layers = {name: _projected(components, shifts[name]) for name, components in search.layers.items()}
        labels, further = replace(search, layers=layers)._tree_with_restarts(k)
        return labels, gaps + further

    def blind_to(self, artefacts: Iterable[Gap]) -> "GapSearch":
        """The same search, with the differences behind these gaps projected out of their layers.

        Normal tissue is left out instead, since it would lie between the subtypes and fill their valley.
        """
        layers = dict(self.layers)
        normal_rows = self.normal_rows
        for gap in artefacts:
            if gap.follows == NORMAL_TISSUE:
                normal_rows += tuple(self._normal_side(gap))
                continue
            for name in gap.layers:
                points = layers[name][gap.rows]
                shifts = [points[gap.split.side].mean(axis=0) - points[~gap.split.side].mean(axis=0)]
                if gap.follows == BATCH:
                    shifts += self._batch_shifts(layers[name])
                layers[name] = _projected(layers[name], shifts)
        return replace(self, layers=layers, normal_rows=normal_rows)

    def _tree_with_restarts(self, k: int | None) -> tuple[Integers, list[Gap]]:
        """Sex, a batch or normal tissue that shows inside a group may have shaped it. Start again without."""
        search = self
        set_aside: list[Gap] = []
        for _ in range(MOST_RESTARTS):
            labels, gaps = search._tree(k, stops_at_lookalike=True)
            if not self._calls_for_restart(gaps):
                return labels, set_aside + gaps
            set_aside += [gap for gap in gaps if gap.artefact]
            search = self.blind_to(set_aside)
        labels, gaps = search._tree(k, stops_at_lookalike=False)
        return labels, set_aside + gaps

    def _tree(self, k: int | None, *, stops_at_lookalike: bool) -> tuple[Integers, list[Gap]]:
        labels = np.zeros(len(self.lookalikes), dtype=int)
        gaps: list[Gap] = []
        # Each group that is yet to be searched, with a search that is blind to the artefacts found above it.
        waiting = [(0, self)] if self.layers else []
        while waiting and labels.max() + 1 < (k or MOST_GROUPS):
            group, search = waiting.pop(0)
            search, found = search._gaps_in(np.flatnonzero(labels == group))
            labels[list(search.normal_rows)] = NORMAL
            for gap in found:
                gaps.append(gap)
                if stops_at_lookalike and self._calls_for_restart(gaps):
                    return labels, gaps
            if found and not found[-1].artefact:
                new_group = labels.max() + 1
                labels[labels == group] = UNPLACED
                labels[found[-1].rows] = np.where(found[-1].split.side, new_group, group)
                waiting += [(group, search), (new_group, search)]
        return labels, gaps

    @staticmethod
    def _calls_for_restart(gaps: list[Gap]) -> bool:
        """Whether the last gap is one that is never a subtype, and came after one that made subtypes."""
        has_subtypes = not all(gap.artefact for gap in gaps)
        return has_subtypes and gaps[-1].artefact and gaps[-1].follows in NEVER_SUBTYPES

    def _normal_side(self, gap: Gap) -> Integers:
        is_normal = self.lookalikes[NORMAL_TISSUE].to_numpy(dtype=bool)[gap.rows]
        side = gap.split.side
        return gap.rows[side if is_normal[side].mean() > is_normal[~side].mean() else ~side]

    def _batch_shifts(self, components: Floats) -> list[Floats]:
        """The directions along which patients lie as their batch does, at a correlation of ``EQUALS``."""
        present = has_layer(components)
        if not present.any():
            return []
        points = components[present]
        contrasts = stratum_contrasts(points, self.lookalikes[BATCH].cat.codes.to_numpy()[present])
        _, between_batches, directions = np.linalg.svd(contrasts, full_matrices=False)
        overall = np.std(points @ directions.T, axis=0)
        # A direction that was projected out has no spread left.
        has_spread = overall > 1e-3 * points.std()
        return list(directions[has_spread & (between_batches >= EQUALS * overall)])

    @property
    def _smallest(self) -> int:
        """The fewest patients on a side. A fold may have lost a quarter of a small group."""
        fewest = SMALLEST_GROUP if self.whole_cohort else SMALLEST_GROUP * 3 // 4
        return max(fewest, round(SMALLEST_SHARE * len(self.lookalikes)))

    def _gaps_in(self, rows: Integers) -> tuple["GapSearch", list[Gap]]:
        """Search one group until a gap is found that is no artefact.

        Returns a search that is blind to the artefacts on the way, and those artefacts followed by that gap.
        """
        search = self
        candidates = self._candidates(rows, self.layers)
        failures = 0
        gaps: list[Gap] = []
        while candidates and failures < FAILED_TESTS and len(gaps) < MOST_ARTEFACTS:
            candidates.sort(key=lambda gap: gap.priority)
            gap = search._tested(candidates.pop())
            if gap is None:
                failures += 1
                continue
            gap = search._explained(gap)
            gaps.append(gap)
            if not gap.artefact:
                break
            search = search.blind_to([gap])
            changed = tuple(self.layers) if gap.follows == NORMAL_TISSUE else gap.layers
            candidates = [other for other in candidates if set(other.layers).isdisjoint(changed)]
            candidates += search._candidates(rows, changed)
        return search, gaps

    def _points(self, layers: tuple[str, ...], rows: Integers) -> Floats:
        width = JOINED_COMPONENTS if len(layers) > 1 else None
        return np.hstack([self.layers[name][rows, :width] for name in layers])

    def _candidates(self, rows: Integers, layers: Iterable[str]) -> list[Gap]:
        """The promising splits in each of these layers, and in all the layers together."""
        views: list[tuple[str, ...]] = [(name,) for name in layers]
        if len(self.layers) > 1:
            views.append(tuple(self.layers))
        least_promise = WORTH_A_TEST if self.whole_cohort else FOLD_PROMISE
        effort = 3 if self.whole_cohort else 1
        rows = np.setdiff1d(rows, self.normal_rows)
        gaps = []
        for view in views:
            present = rows[~np.isnan(self._points(view, rows)).any(axis=1)]
            if len(present) < 2 * self._smallest:
                continue
            white = Whitened.of(self._points(view, present))
            scales = SCALES[:-1] if len(view) > 1 else SCALES
            splits = candidate_splits(white, self._smallest, count=2, scales=scales, effort=effort)
            gaps += [Gap(view, present, split) for split in splits if split.promise >= least_promise]
        return gaps

    def _tested(self, gap: Gap) -> Gap | None:
        """The gap with its evidence, if held-out patients show a valley between its two sides."""
        points = self._points(gap.layers, gap.rows)
        side = gap.split.side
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

    def _explained(self, gap: Gap) -> Gap:
        """The gap, with the variable that it follows, and whether that makes it an artefact."""
        variables = self.lookalikes.iloc[gap.rows]
        side = gap.split.side
        categories = variables.select_dtypes("category")
        strengths = {name: _strength(side, column) for name, column in categories.items()}
        for name in NEVER_SUBTYPES:
            if strengths.get(name, 0) >= EQUALS:
                return replace(gap, follows=name, artefact=True)
        # Real subtypes may be commoner in one sex, so only batches and sites count below that strength.
        followed = [name for name in (BATCH, SITE) if strengths.get(name, 0) >= FOLLOWS]
        # Hospitals differ in their patients too, so they are not blamed for a gap that is plain to see.
        if followed and not self._is_plain(gap):
            return replace(gap, follows=followed[0], artefact=True)
        for name, amounts in variables.select_dtypes("number").items():
            if _differ_twofold(amounts.to_numpy(), side):
                return replace(gap, follows=str(name), artefact=True)
        return replace(gap, follows=followed[-1]) if followed else gap

    def _is_plain(self, gap: Gap) -> bool:
        """Whether two layers, or the only one, show the split plainly, as they do a tumour's lineage."""
        shows = []
        for components in self.layers.values():
            points = components[gap.rows]
            present = has_layer(points)
            side = gap.split.side[present]
            if min(side.sum(), (~side).sum()) >= self._smallest / 2:
                _, places = Whitened.of(points[present, :PLAIN_COMPONENTS]).discriminant(side)
                shows.append(np.var(side - places) <= (1 - PLAIN_SHARE) * np.var(side))
        return sum(shows) >= min(2, len(shows))


def _projected(components: Floats, shifts: list[Floats]) -> Floats:
    """The components, less their part along the shifts. The pseudo-inverse allows for repeated shifts."""
    if not shifts:
        return components
    return np.asarray(components - components @ np.linalg.pinv(shifts, rcond=1e-4) @ shifts)


def _strength(side: Mask, levels: pd.Series) -> float:
    """Cramér's V of a split with a category, or 0 where chance could give as much."""
    from prognotype.statistics.association import categorical_association

    known = levels.notna().to_numpy()
    link = categorical_association(side[known].astype(int), levels.cat.codes.to_numpy()[known])
    return link.effect if link.p < FOLLOWS_P else 0.0


def _differ_twofold(amounts: Floats, side: Mask) -> bool:
    """Whether the sides hardly overlap in a positive quantity, and one has twice as much as the other."""
    known = ~np.isnan(amounts)
    sides = [amounts[known & side], amounts[known & ~side]]
    if min(map(len, sides)) == 0:
        return False
    low, high = sorted(sides, key=np.median)
    hardly_overlap = np.quantile(low, 0.8) < np.quantile(high, 0.2)
    return bool(hardly_overlap and np.median(high) >= 2 * np.median(low))


def gap_tables(gaps: list[Gap]) -> dict[str, pd.DataFrame]:
    """A row per gap, and a row per gap and patient with their held-out place."""
    rows = []
    places = []
    for number, gap in enumerate(gaps, start=1):
        side = gap.split.side
        smaller = min(side.sum(), (~side).sum())
        rows.append((number, " + ".join(gap.layers), len(side), smaller, gap.p, gap.follows, gap.artefact))
        places.append(pd.DataFrame({"row": gap.rows, "gap": number, "side": side, "place": gap.places}))
    columns = ["gap", "layers", "patients", "smaller_side", "p", "follows", "artefact"]
    tables = {"molecular_gaps": pd.DataFrame(rows, columns=columns).astype({"artefact": bool})}
    if gaps:
        tables["molecular_places"] = pd.concat(places, ignore_index=True)
    return tables
