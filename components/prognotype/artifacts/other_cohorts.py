"""The tables about patients from outside the training cohort.

``source`` is ``external`` for a cohort of the study file, and ``prospective`` for the patients who joined a
scheduled study after its first run.
"""

from prognotype.artifacts.schemas import Schema, schema

PROSPECTIVE = "Joined after run 1"
KEY: Schema = {"cohort": "object", "source": "object", "method": "object"}

CALL_TABLES: dict[str, Schema] = {
    # Per cohort and method: the folder of the model that called it, and the share of the training features
    # of those layers that it used, and a portable model's held-out agreement with its parent. Or else the
    # reason why there are no calls.
    "other_cohorts": KEY
    | {"model": "object", "layers": "object", "features": "Int64", "share": "float64", "k": "Int64"}
    | {"agreement": "float64", "reason": "object"},
    # Tissue is tumour or normal. A row with a reason has no call.
    "other_calls": KEY
    | {"patient": "object", "tissue": "object", "subtype": "Int64", "risk": "float64"}
    | {"confidence": "float64", "coverage": "float64", "reason": "object"}
    | {f"event_free_{horizon}": "float64" for horizon in ("1_year", "3_years", "5_years")},
}
# The portable models' weights on normal scores. A term's intercept has no layer and no feature.
COEFFICIENTS = schema(object="method model term layer feature", float64="coefficient")
