"""Methods share a fitted recipe only when they would fit the same one."""

from dataclasses import replace

import numpy as np
import pytest

from prognotype.core.plan import Record
from prognotype.methods.linear_cox import RidgeCox
from prognotype.methods.registry import method_types
from prognotype.simulation import Scenario, simulate
from stage_runs import find_subtypes

COHORT = simulate(Scenario(patients=60, features=(30, 20, 20))).cohort


class OneLayerSettings(Record):
    penalty: float = 1.0
    layer: str = "mrna"


class OneLayer(RidgeCox):
    name = "one-layer"
    settings_type = OneLayerSettings

    def fit_recipe(self, training, normals):
        layer = self.settings.layer
        return self.recipe.fit(replace(training, layers={layer: training.layers[layer]}))


class OtherLayer(OneLayer):
    name = "other-layer"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    (folder / "genes.tsv").write_text("symbol\taliases\nTP53\tGENE00003\n")
    study = {"settings": {"other-layer": {"layer": "mirna"}}, "gene_ids": str(folder / "genes.tsv")}
    with pytest.MonkeyPatch.context() as patch:
        for kind in (OneLayer, OtherLayer):
            patch.setitem(method_types(), kind.name, kind)
        methods = ("ridge-cox", "one-layer", "other-layer")
        return find_subtypes(COHORT, folder, study=study, methods=methods, repeats=1, permutations=0)


def test_an_override_of_fit_recipe_counts_with_each_methods_own_settings(run):
    layers = run.table("layer_risks").groupby("method")["layer"].agg(set).to_dict()
    assert layers == {
        "ridge-cox": {"mrna", "mirna", "methylation"},
        "one-layer": {"mrna"},
        "other-layer": {"mirna"},
    }


def test_the_studys_events_fix_one_k_for_every_fold_and_a_setting_replaces_it(tmp_path):
    cohort = simulate(Scenario(patients=120, features=(30, 20, 20))).cohort
    # A fold's training patients have 52 of these, too few for a third group.
    cohort = replace(cohort, outcome=replace(cohort.outcome, event=np.arange(120) < 65))
    study, methods = {"settings": {"clinical-cox": {"k": 4}}}, ("ridge-cox", "clinical-cox")
    run = find_subtypes(cohort, tmp_path, study=study, methods=methods, repeats=1, permutations=0)
    assert run.table("fits").groupby("method")["k"].agg(set).to_dict() == {
        "ridge-cox": {3},
        "clinical-cox": {4},
    }


def test_a_layer_knows_its_features_genes(run):
    layer = run.cohort.profiles.layers["mrna"].select(np.array(["GENE00003", "GENE00004"], dtype=object))
    assert layer.genes(layer.features) == ["TP53", "GENE00004"]
