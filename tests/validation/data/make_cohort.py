"""Writes cohort.tsv: simulated patients, with the calls that a released model gives them.

PYTHONPATH=tests python tests/validation/data/make_cohort.py, and then Rscript expected.R in this folder.
"""

from pathlib import Path

import numpy as np

import prognotype
from new_cohorts import frames, part

MODEL = Path(__file__).parents[2] / "prediction/data/format1/default/ridge-cox"

if __name__ == "__main__":
    cohort = part(range(160, 360), ["mrna"])
    calls = prognotype.load_model(MODEL).predict(frames(cohort))
    table = calls[["sample", "subtype", "risk", "event_free_3_years"]].rename(columns={"sample": "patient"})
    # Months make ties, and some ages are unknown.
    table = table.assign(days=np.ceil(cohort.outcome.time / 30) * 30, event=cohort.outcome.event * 1)
    table = table.join(cohort.profiles.covariates)
    table.loc[::17, "age"] = np.nan
    table.to_csv(Path(__file__).with_name("cohort.tsv"), sep="\t", index=False, float_format="%.7g")
