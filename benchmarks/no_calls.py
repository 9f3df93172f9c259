"""Measures what lies behind the rules of ``predict``, on held-out patients of the given studies.

    python benchmarks/no_calls.py STUDY...

A ridge-cox model of each layer is fitted to two thirds of a study, and calls the rest

partial   from a part of the features, chosen at random or as a platform might
padded    with a fifth of the features set to zero, and as they are
mistaken  after the values were wrongly logged, unlogged or turned into M-values
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from quick_models import read, saved_model

from prognotype.core.cohort import Layer, Profiles
from prognotype.prediction.reference import TOO_FEW
from prognotype.prediction.saved import SavedModel
from prognotype.prediction.scorer import refused_for, score_samples

MOST_HELD_OUT = 100
MISTAKES = {
    "log": np.exp2,
    "zscore": lambda x: np.exp2(np.minimum(x, 30)),
    "linear": lambda x: np.log2(x + 1),
    "counts": lambda x: np.log2(x + 1),
    "beta": lambda x: np.log2((x + 1e-3) / (1.001 - x)),
}


def called(model: SavedModel, new: Profiles, **changes: np.ndarray) -> pd.DataFrame:
    ((name, layer),) = new.layers.items()
    return score_samples(model, replace(new, layers={name: replace(layer, **changes)}))


def platforms(training: Layer) -> dict[str, np.ndarray]:
    """The features that each kind of platform keeps."""
    random = np.random.default_rng(0).random(len(training.features))
    values = np.log1p(training.values) if training.scale_traits.is_unlogged else training.values
    values = pd.DataFrame(values)
    levels = values.median().rank(pct=True, method="first").to_numpy()
    spreads = (values.quantile(0.9) - values.quantile(0.1)).rank(pct=True, method="first").to_numpy()
    chosen = {f"random {share:.0%}": random < share for share in (0.8, 0.5, 0.3, 0.15, 0.05)}
    return chosen | {"highest 30%": levels > 0.7, "most variable 30%": spreads > 0.7}


def partial(model: SavedModel, training: Layer, new: Profiles) -> list[dict]:
    (layer,) = new.layers.values()
    whole = called(model, new)
    rows = []
    for platform, kept in platforms(training).items():
        table = called(model, new, features=layer.features[kept], values=layer.values[:, kept])
        row = {"platform": platform, "scored": not refused_for(table["reason"], TOO_FEW).all()}
        both = table["risk"].notna() & whole["risk"].notna()
        if row["scored"]:
            row["called"] = both.sum() / whole["risk"].notna().sum()
            row["correlation"] = table["risk"][both].corr(whole["risk"][both])
            row["spread"] = table["risk"][both].std() / whole["risk"][both].std()
            row["same_group"] = (table["subtype"] == whole["subtype"])[both].mean()
        rows.append(row)
    return rows


def padded(model: SavedModel, new: Profiles) -> list[dict]:
    (layer,) = new.layers.values()
    (reference,) = model.training.references.values()
    is_padded = np.random.default_rng(0).random(len(layer.features)) < 0.2
    rows = []
    for size in (1, 5, MOST_HELD_OUT):
        for start in range(0, min(len(new), 5 * size), size):
            file = new.take(np.arange(start, min(start + size, len(new))))
            (layer,) = file.layers.values()
            has = np.mean(~np.isnan(layer.select(reference.features).values), axis=1)
            clean = called(model, file)["coverage"]
            zeros = called(model, file, values=np.where(is_padded, np.float32(0), layer.values))["coverage"]
            share = np.isin(reference.features, layer.features[is_padded]).mean()
            rows.append(
                {"samples": size, "found": np.mean(has - zeros) / share, "mistaken": np.mean(has - clean)}
            )
    return rows


def main(studies: list[str]) -> None:
    parts, paddings, mistakes = [], [], []
    for study in studies:
        profiles, outcome = read(study)
        order = np.random.default_rng(0).permutation(len(outcome))
        held_out, rows = np.split(order, [len(order) // 3])
        for name, layer in profiles.layers.items():
            alone = replace(profiles, layers={name: layer})
            model = saved_model("ridge-cox", alone.take(rows), outcome.take(rows))
            new = alone.take(held_out[:MOST_HELD_OUT])
            about = {"study": study, "layer": name, "scale": layer.scale}
            width = "over 5,000" if model.card.features[name] > 5000 else "up to 5,000"
            parts += [about | row | {"width": width} for row in partial(model, layer.take(rows), new)]
            paddings += [about | row for row in padded(model, new)]
            wrong = called(model, new, values=MISTAKES[layer.scale](new.layers[name].values))
            mistakes.append(about | {"samples": len(new), "called": wrong["reason"].isna().sum()})
    table = pd.DataFrame(parts)
    means = table.groupby(["width", "platform"], sort=False).mean(numeric_only=True)
    print(means.assign(layers=table.groupby(["width", "platform"]).size()).round(2).to_string())
    print(table[["called", "correlation", "spread", "same_group"]].describe().round(2).to_string())
    print(pd.DataFrame(paddings).groupby(["scale", "samples"])[["found", "mistaken"]].mean().round(5))
    print(pd.DataFrame(mistakes).groupby("scale")[["samples", "called"]].sum())


if __name__ == "__main__":
    main(sys.argv[1:])
