"""The one sentence that sums up a run, for the report, the summary and the command's last lines."""

from prognotype.artifacts.findings import Findings
from prognotype.artifacts.results import StoredResult
from prognotype.reporting.wording import listed


def headline(result: StoredResult, findings: Findings) -> str:
    """What the verdict allows a reader to say."""
    verdict, structure, endpoint = findings.verdict, findings.separation.structure, result.plan.endpoint
    if verdict.artefact:
        subject = "Technical variables explain" if verdict.artefact[1:] else "A technical variable explains"
        part = "most of the" if verdict.verdict == "prognostic" else "the"
        return f"{subject} {part} groups' difference in {endpoint}: {listed(verdict.artefact)}."
    if verdict.verdict == "not_tested" and result.label_role is None:
        return f"{result.plan.primary} gave no subtypes, so there is no verdict on {endpoint}."
    if verdict.verdict == "not_tested":
        return f"This run gives no verdict on whether subtypes predict {endpoint}."
    if verdict.verdict == "not_shown":
        claim = f"No subtypes were shown to predict {endpoint} in held-out patients."
    elif structure == "continuum":
        claim = f"Risk groups predict {endpoint} in held-out patients; distinct subtypes were not found."
    else:
        subject = "Distinct subtypes" if structure == "distinct" else "Subtypes"
        claim = f"{subject} predict {endpoint} in held-out patients."
    return f"{claim} The verdict is borderline." if verdict.borderline else claim
