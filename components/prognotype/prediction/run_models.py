"""Turns a run's full-cohort fits into saved models, by adding what ``predict`` must know of training."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.fitted import read_one, write_fitted
from prognotype.artifacts.folder import file_digest
from prognotype.core.arrays import Floats, Mask
from prognotype.core.fitted import Calls, Features
from prognotype.methods.model import RECIPE_FILE, Model
from prognotype.methods.registry import method_types
from prognotype.prediction.calibration import RiskScale, Survival
from prognotype.prediction.portable import Portable
from prognotype.prediction.reference import Reference
from prognotype.prediction.saved import PORTABLE_FILE, Card, Training, complete_model
from prognotype.readers.omics.genes import GeneTable
from prognotype.transforms.components import Components
from prognotype.transforms.recipe import Recipe

# Subsets double with each layer. Past this, only single layers and the whole are calibrated.
MOST_LAYERS_TO_COMBINE = 6
FEWEST_PATIENTS = 10
FEWEST_EVENTS = 10


@dataclass
class RunModels:
    """``folder`` has a subfolder per fitted method. ``horizons`` are the supported ones: days by name."""

    source: CohortArtifact
    folder: Path
    predictions: pd.DataFrame
    layer_risks: pd.DataFrame
    horizons: dict[str, float]
    _references: dict[tuple[str, ...], Reference] = field(default_factory=dict)

    def complete(self) -> None:
        for name in (method.name for method in self.source.plan.methods):
            if (self.folder / name).is_dir():
                self._complete(name)

    def apparent(self, method: str) -> Calls | None:
        """The consensus of the full-cohort fits, in the cohort's order. None if they all failed."""
        rows = self._rows(method, "apparent")
        rows = rows[rows["seed"].isna()]
        if rows.empty:
            return None
        return Calls(rows["subtype"].to_numpy(), rows["risk"].to_numpy(), int(rows["k"].iloc[0]))

    def save_portable(self, method: str, name: str, portable: Portable) -> None:
        folder = self.folder / method / name
        folder.mkdir(parents=True)
        write_fitted(folder / PORTABLE_FILE, [portable])
        layers = tuple(portable.recipe.filters)
        risk = portable.assign(self.source.profiles)[0].risk[self._having(layers)]
        scales = (RiskScale.fit(layers, risk, None),) if len(risk) >= FEWEST_PATIENTS else ()
        about = {"portable": True, "subtypes": portable.k, "needs_every_layer": True, "horizons": {}}
        self._write(folder, method, portable.recipe, scales, about)

    def _complete(self, method: str) -> None:
        kind, folder = method_types()[method], self.folder / method
        recipe = read_one(folder / RECIPE_FILE, kind.recipe)
        layers = tuple(name for name, kept in recipe.filters.items() if len(kept.features))
        own = self._saved_seeds(method, "apparent")
        risk = own.groupby("patient")["risk"].mean().loc[self.source.patients].to_numpy()
        scales = list(self._scale(layers, risk, self._saved_seeds(method, "held_out")))
        # Only a model made of one score per layer can do without a layer.
        by_layer = kind.recipe is Components and kind.allows_missing_layers
        if by_layer and len(layers) > 1:
            scales += self._subset_scales(method, Model.read(folder, kind), layers)
        about = {"portable": False, "subtypes": int(own["k"].max()), "needs_every_layer": not by_layer}
        self._write(folder, method, recipe, tuple(scales), about | {"horizons": self.horizons})

    def _subset_scales(self, method: str, model: Model, layers: tuple[str, ...]) -> Iterator[RiskScale]:
        """One layer's score spreads wider than the mean of several, so each subset has its own scale."""
        features, _ = model.recipe.apply(self.source.profiles)
        held_out = self.layer_risks[(self.layer_risks["method"] == method) & self.layer_risks["seed"].isna()]
        for size in range(1, len(layers) if len(layers) <= MOST_LAYERS_TO_COMBINE else 2):
            for subset in combinations(layers, size):
                kept = {
                    name: values if name in subset else values * np.nan
                    for name, values in features.layers.items()
                }
                calls, _ = model.call(Features(layers=kept, covariates=features.covariates))
                yield from self._scale(subset, calls.risk, held_out[held_out["layer"].isin(subset)])

    def _scale(self, layers: tuple[str, ...], risk: Floats, held_out: pd.DataFrame) -> Iterator[RiskScale]:
        """From the patients who have these layers. A patient's ``held_out`` rows of a fold are averaged."""
        having = self._having(layers)
        if having.sum() < FEWEST_PATIENTS:
            return
        held_out = held_out[held_out["patient"].isin(self.source.patients[having])]
        scores = held_out.groupby(["repeat", "fold", "patient"])["risk"].mean()
        rows = pd.Index(self.source.patients).get_indexer(scores.index.get_level_values("patient"))
        survival = None
        if self.source.outcome.event[np.unique(rows)].sum() >= FEWEST_EVENTS:
            # A Cox loss leaves each fit's zero open, so every fold is centred.
            centred = scores - scores.groupby(["repeat", "fold"]).transform("mean")
            days = list(self.horizons.values())
            survival = Survival.fit(centred.to_numpy(), self.source.outcome.take(rows), days)
        yield RiskScale.fit(layers, risk[having], survival)

    def _write(
        self,
        folder: Path,
        method: str,
        recipe: Recipe[Any],
        scales: tuple[RiskScale, ...],
        about: dict[str, Any],
    ) -> None:
        source, references = self.source, {}
        for name, kept in recipe.filters.items():
            if not len(kept.features):
                continue
            if (key := (name, *kept.features)) not in self._references:
                layer = source.profiles.layers[name]
                self._references[key] = Reference.fit(kept.select(layer), layer, kept.features)
            usual = self._references[key]
            references[name] = (
                usual.taking_any_possible() if method_types()[method].transfers_as_is else usual
            )
        card = Card(
            method=method,
            study=source.plan.study_name,
            endpoint=source.plan.endpoint,
            cohort=file_digest(source.folder / "patients.parquet"),
            patients=len(source.outcome),
            events=int(source.outcome.event.sum()),
            features={name: len(reference.features) for name, reference in references.items()},
            covariates=tuple(source.covariates) if method_types()[method].needs_covariates else (),
            layout=source.layout,
            **about,
        )
        complete_model(
            folder, card, Training(references=references, risk_scales=scales), self._genes(references)
        )

    def _genes(self, references: dict[str, Reference]) -> GeneTable:
        used: set[str] = set()
        for name, reference in references.items():
            genes = self.source.genes(name)
            used.update(genes.loc[genes["feature"].isin(reference.features), "key"])
        names = self._gene_names[self._gene_names["symbol"].isin(used)]
        return GeneTable(dict(zip(names["name"], names["symbol"], strict=True)))

    @cached_property
    def _gene_names(self) -> pd.DataFrame:
        return self.source.table("gene_names")

    def _having(self, layers: tuple[str, ...]) -> Mask:
        present = [self.source.profiles.layers[name].present for name in layers]
        return np.all([np.ones(len(self.source.patients), dtype=bool), *present], axis=0)

    def _rows(self, method: str, role: str) -> pd.DataFrame:
        return self.predictions[(self.predictions["method"] == method) & (self.predictions["role"] == role)]

    def _saved_seeds(self, method: str, role: str) -> pd.DataFrame:
        """The rows that the saved model stands for: the consensus if it keeps every seed, else the first."""
        rows = self._rows(method, role)
        return rows[rows["seed"].isna() if method_types()[method].stacks_seeds else rows["seed"].isin([0])]
