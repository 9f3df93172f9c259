"""Reads an atlas from OncoLnc's folder or from a lab's own table, and builds such a table."""

import hashlib
from typing import TypeAlias

import numpy as np
import pandas as pd

from prognotype.core.cohort import Cohort
from prognotype.core.errors import InputError
from prognotype.core.kinds import KINDS
from prognotype.readers.ids import parse_barcode
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.problems import listing
from prognotype.readers.tabular.files import File, Sources, readable, refuse_stand_in
from prognotype.readers.tabular.tables import read_table
from prognotype.transforms.feature_scores import FEWEST_TO_SCALE, EveryFeature, within_cohort

Atlas: TypeAlias = pd.DataFrame
"""A column of z per cohort, positive where more means worse. Its index is ``KEYS``, and NaN is unmeasured."""

KEYS = ["kind", "feature"]
ONCOLNC_TABLE = "mrna/cox/{}/coeffs_pvalues.txt"
# Leukaemia says little about solid tumours.
NOT_SOLID = "LAML"


def read_atlas(sources: Sources, path: str, genes: GeneTable) -> Atlas:
    """The atlas at a study's ``path``, with each feature under its gene key."""
    file = sources.file(path)
    return _by_gene(_read_oncolnc(sources, file) if file.path.is_dir() else _read_table(file), genes)


def cohort_column(name: str, cohort: Cohort, genes: GeneTable) -> Atlas:
    """An atlas of one cohort: the Cox score statistic of each feature's normal score."""
    from prognotype.statistics.cox import score_z

    if has_tcga_patients(cohort) and "TCGA" not in name.upper():
        name = f"TCGA-{name}"
    parts = []
    for layer in cohort.profiles.layers.values():
        if (present := layer.present).sum() >= FEWEST_TO_SCALE:
            kept = layer.select(EveryFeature.filter(layer).features).take(present)
            z = score_z(within_cohort(kept), cohort.outcome.take(present))
            index = pd.MultiIndex.from_product([[layer.kind], kept.features], names=KEYS)
            parts.append(pd.DataFrame({name: z}, index))
    if not parts:
        raise InputError(f"{name}: no layer has the {FEWEST_TO_SCALE} patients that an atlas needs.")
    return _by_gene(pd.concat(parts), genes)


def has_tcga_patients(cohort: Cohort) -> bool:
    """Whether any patient's id is a TCGA barcode."""
    return any(map(parse_barcode, cohort.profiles.patients))


def _read_table(file: File) -> Atlas:
    table = read_table(file, KEYS)
    cohorts = [name for name in table.names if name and name not in map(table.find, KEYS)]
    if not (all(map(table.find, KEYS)) and cohorts):
        raise InputError(
            f"{file.address}: not an atlas, which has the columns kind and feature, then one for each "
            "cohort. Give a file that `prognotype atlas` wrote, or the folder of `prognotype fetch atlas`."
        )
    kinds = table.text("kind").str.lower()
    table.refuse("kind", ~kinds.isin(KINDS), f"is none of {listing(KINDS, len(KINDS), quote=False)}")
    index = pd.MultiIndex.from_arrays([kinds, table.text("feature")], names=KEYS)
    return pd.DataFrame({name: table.numbers(name) for name in cohorts}, index, dtype=float)


def _read_oncolnc(sources: Sources, folder: File) -> Atlas:
    """Each solid cancer's table has a line for each gene: its Entrez id, Cox coefficient and p."""
    from scipy.special import ndtri

    columns, digest = [], hashlib.sha256()
    for path in sorted(folder.path.glob(ONCOLNC_TABLE.format("*"))):
        if (cancer := path.parent.name) == NOT_SOLID:
            continue
        file = File(f"{folder.address}/{ONCOLNC_TABLE.format(cancer)}", path)
        try:
            with readable(file):
                refuse_stand_in(file)
                digest.update(path.read_bytes())
                table = pd.read_csv(path, sep="\t", header=None, index_col=0, dtype={0: str})
            beta, p = table.to_numpy(float).T
            if not (np.isfinite(beta) & (p >= 0) & (p <= 1)).all():
                raise ValueError
        except ValueError as error:
            raise InputError(
                f"{file.address}: not OncoLnc's lines of gene, coefficient and p. Fetch the atlas again."
            ) from error
        z = np.sign(beta) * -ndtri(np.maximum(p / 2, np.finfo(float).tiny))
        columns.append(pd.Series(z, table.index, name=cancer).groupby(level=0, sort=False).mean())
    if not columns:
        raise InputError(
            f"{folder.address}: holds no {ONCOLNC_TABLE.format('CANCER')}. Name the folder that "
            "`prognotype fetch atlas` filled, or a file that `prognotype atlas` wrote."
        )
    sources.digests[folder.address] = digest.hexdigest()
    return pd.concat({"mrna": pd.concat(columns, axis=1)}, names=KEYS)


def _by_gene(atlas: Atlas, genes: GeneTable) -> Atlas:
    keys = pd.Index(genes.match(atlas.index.get_level_values("feature")).keys, name="feature")
    return atlas.groupby([atlas.index.get_level_values("kind"), keys]).mean()
