"""One simulated population, cut into cohorts that were measured on different platforms."""

from dataclasses import replace

import numpy as np
import yaml

from new_cohorts import on_another_platform, part, with_layer
from prognotype.simulation import write_study


def hospital(rows, genes=slice(None), *, counts=False, survives_longer=1):
    """The mRNA of some patients on a platform of their own, without batches."""
    cohort = on_another_platform(part(rows, ["mrna"]), genes)
    if counts:
        values = cohort.profiles.layers["mrna"].values
        reads = np.round(2 ** (values - values.mean(axis=0) + 8))
        cohort = with_layer(cohort, "mrna", values=reads, scale="counts")
    outcome = replace(cohort.outcome, time=cohort.outcome.time * survives_longer)
    return replace(cohort, outcome=outcome, descriptors=cohort.descriptors[[]])


def three_hospitals():
    """Their platforms differ in width and scale, and the last one's patients live three times as long."""
    return {
        "North": hospital(range(70)),
        "South": hospital(range(70, 130), slice(0, 100), counts=True),
        "West": hospital(range(130, 190), slice(0, None, 2), survives_longer=3),
    }


def write_cohorts(cohorts, folder, **keys):
    """Write each cohort's study, and return the study file that lists them."""
    for name, cohort in cohorts.items():
        edit(write_study(cohort, folder / name), name=name)
    study = folder / "study.yaml"
    listed = [f"{name}/study.yaml" for name in cohorts]
    study.write_text(yaml.safe_dump({"name": "Hospitals", "cohorts": listed, **keys}))
    return study


def edit(study, clinical=(), **keys):
    """Change keys of a study file, and those of its ``clinical`` block."""
    content = yaml.safe_load(study.read_text()) | keys
    if clinical:
        content["clinical"] |= clinical
    study.write_text(yaml.safe_dump(content))
