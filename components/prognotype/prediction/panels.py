"""The panel that assigns molecular subtypes, and any saved panel as one table for a spreadsheet."""

from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.cohort import Profiles
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Calls
from prognotype.methods.ensemble import Ensemble
from prognotype.methods.panel import Candidates, Panel, PanelSettings
from prognotype.prediction.portable import Linear, Portable
from prognotype.prediction.saved import SavedModel
from prognotype.transforms.clipped_scores import PER_FEATURE

SUBTYPE_PANEL = "subtype-panel"


def fit_subtype_panel(
    settings: PanelSettings, showing: list[str], training: Profiles, parent: Calls
) -> tuple[Portable, Calls]:
    """Multinomial logistic regression on the features that best tell the ``parent``'s subtypes apart.

    Also returns its calls of the training patients. ``showing`` names the layers that show the subtypes.
    """
    from sklearn.linear_model import LogisticRegression

    if showing and settings.layer is None and settings.allowed is None:
        training = replace(training, layers={name: training.layers[name] for name in showing})
    recipe = Panel(settings).fit_recipe(training, {})
    features, flagged = recipe.apply(training)
    usable = ~flagged & np.any([training.layers[name].present for name in recipe.steps], axis=0)
    subtypes, labels = np.unique(parent.subtype[usable], return_inverse=True)
    if len(subtypes) < 2:
        raise FitFailure("the patients who have the panel's layer are of one subtype")
    members = labels[:, None] == np.arange(len(subtypes))
    candidates = Candidates.of(recipe, features.take(usable))
    # Standardised, so that a small subtype gets its share of the features.
    (chosen,) = candidates.select(members / members.std(axis=0), labels >= 0, [settings.size])
    if not chosen.columns.size:
        raise FitFailure("no feature varies")
    recipe, places = recipe.narrowed(chosen.columns)
    fit = LogisticRegression(max_iter=1000).fit(candidates.scores[chosen.columns].T.astype(float), labels)
    terms = np.zeros((1 + len(places) + len(candidates.references), len(subtypes)))
    terms[[0, *(1 + places)], -len(fit.coef_) :] = np.vstack([fit.intercept_, fit.coef_.T])
    lower, higher = np.triu_indices(len(subtypes), 1)
    contests = terms[:, higher] - terms[:, lower]
    model = Portable(
        recipe=recipe,
        k=parent.k,
        subtypes=subtypes,
        subtype_risks=np.array([parent.risk[parent.subtype == subtype].mean() for subtype in subtypes]),
        contests=Linear(weights=contests[1:], intercepts=contests[0]),
        score=None,
    )
    return model, model.assign(training)[0]


def panel_table(saved: SavedModel) -> pd.DataFrame:
    """A row per feature, with all that a call needs. docs/panels.md has the formula."""
    assert saved.panel is not None
    ((layer, kept),), step, model = saved.model.recipe.filters.items(), saved.panel, saved.model
    value = "(2^value - 1)" if saved.card.layout.scales[layer] == "log2p1" else "value"
    table = pd.DataFrame(
        {"feature": kept.features, "gene": saved.genes.match(kept.features).keys, "role": "score"}
        | {"usual_count": np.nan, "x": f"{value} / depth" if step.references.size else value}
        | {name: getattr(step, name).astype(float) for name in PER_FEATURE}
    )
    table["if_missing"] = table["low"] + (0 if step.means_low else np.expm1(table["centre"]) / table["rate"])
    if isinstance(model, Ensemble):
        (member,) = model.members
        table.loc[member.encoder.columns, "weight"] = member.encoder.weights[:, 0]
        constants = {f"cut_{group}": cut for group, cut in enumerate(member.subtyper.cuts, start=1)}
    else:
        # The first contests are each subtype's against the first.
        others = list(enumerate(model.subtypes[1:]))
        table = table.assign(**{f"weight_{name}": model.contests.weights[:, n] for n, name in others})
        constants = {f"intercept_{name}": model.contests.intercepts[n] for n, name in others}
    table.loc[step.references, "low":] = np.nan
    table.loc[step.references, ["role", "x"]] = "reference", value
    table.loc[step.references, "usual_count"] = step.usual_counts.astype(float)
    importance = table.filter(like="weight").abs().max(axis=1)
    return table.assign(**constants).loc[importance.sort_values(ascending=False).index].reset_index(drop=True)
