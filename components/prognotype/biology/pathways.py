"""Tests each list of genes, and each module, against the study's gene sets."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.biology.measured import Measured
from prognotype.biology.modules import NO_MODULE
from prognotype.biology.tables import skipped
from prognotype.statistics.enrichment import Collection

GeneSets = Mapping[str, frozenset[str]]
FEWEST_ANNOTATED_GENES = 10


def pathway_tables(tables: Tables, layers: list[Measured], gene_sets: Mapping[str, GeneSets]) -> list[Tables]:
    """Over-representation of each gene set in the lists and modules of ``tables``.

    Copy number is not tested: whole families of genes share a segment, and rise and fall as one. Nor
    are mutations, whose lists favour long genes.
    """
    layers = [measured for measured in layers if not measured.layer.has_ties]
    collections = named_collections(gene_sets)
    parts = [
        part for one in layers for name in collections for part in _test(tables, one, name, collections[name])
    ]
    if not gene_sets:
        reason = "the study names no gene sets (gene_sets)"
    elif not layers:
        reason = (
            "the study has only copy number or mutations, in which genes have unequal chances to be listed"
        )
    elif not any("enrichment" in part for part in parts):
        reason = (
            f"no layer has {FEWEST_ANNOTATED_GENES} features that the gene sets name. If they name genes in "
            "different ways, give the study a gene table (gene_ids)"
        )
    else:
        return parts
    return [*parts, skipped("enrichment", reason)]


def _test(tables: Tables, measured: Measured, name: str, sets: GeneSets) -> Iterator[Tables]:
    genes = measured.genes
    collection = Collection.of(sets, genes["key"])
    mapped, annotated = genes["symbol"].notna(), genes["key"].isin(collection.background)
    tested = len(collection.background) >= FEWEST_ANNOTATED_GENES
    about = {"layer": measured.name, "collection": name}
    counts = {"features": len(genes), "mapped": mapped.sum(), "annotated": annotated.sum(), "tested": tested}
    shares = {"mapped_share": mapped.mean(), "annotated_share": annotated.mean()}
    yield {"gene_mapping": pd.DataFrame([about | counts | shares])}
    if not tested:
        return
    keys = genes.set_index("feature")["key"]
    for title, features in _lists(tables, measured.name):
        yield {"enrichment": collection.enrich(keys[features]).assign(list=title, **about)}
    network = _of_layer(tables["modules"], measured.name)
    # Only the network's genes can be in a module. Against all genes, any module would seem rich in the
    # pathways whose genes vary most.
    within = Collection.of(sets, keys[network["feature"]])
    for title, features in _network_lists(network):
        yield {"enrichment": within.enrich(keys[features]).assign(list=title, **about)}


def _lists(tables: Tables, layer: str) -> Iterator[tuple[str, pd.Series]]:
    for subtype, tests in _of_layer(tables["differential"], layer).query("differential").groupby("subtype"):
        yield f"up in subtype {subtype}", tests.loc[tests["effect"] > 0, "feature"]
        yield f"down in subtype {subtype}", tests.loc[tests["effect"] < 0, "feature"]
    biomarkers = _of_layer(tables["biomarkers"], layer)
    for flag in ("robust", "novel"):
        yield flag, biomarkers.loc[biomarkers[flag], "feature"]


def _network_lists(network: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    yield "differential hubs", network.loc[network["hub"] & network["differential"], "feature"]
    for module, features in network[network["module"] != NO_MODULE].groupby("module", sort=False)["feature"]:
        yield f"{module} module", features


def _of_layer(table: pd.DataFrame, layer: str) -> pd.DataFrame:
    return table[table["layer"] == layer]


def named_collections(gene_sets: Mapping[str, GeneSets]) -> dict[str, GeneSets]:
    """The collections by the names of their files, numbered only where two are alike."""
    names = [PurePosixPath(path).name for path in gene_sets]
    unique = [name if names.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names, start=1)]
    return dict(zip(unique, gene_sets.values(), strict=True))
