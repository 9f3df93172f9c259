"""The sentences that sum up a run, for the report, the summary and the command's last lines."""

from prognotype.artifacts.findings import Findings
from prognotype.artifacts.results import StoredResult, group_noun
from prognotype.reporting.wording import listed


def molecular_headline(findings: Findings, endpoint: str) -> str | None:
    """Whether there are molecular subtypes, and whether they differ in outcome. None if not tested."""
    finding = findings.molecular_subtypes
    if finding.structure != "distinct" or finding.survival_test is None:
        if finding.structure != "continuum":
            return None
        but = f", except by {listed(finding.artefacts)}" if finding.artefacts else ""
        no_gap = f"No gap was found between groups of patients{but}."
        return no_gap if finding.k == 1 else "No distinct subtypes were shown."
    groups = f"groups, which follow {listed(finding.follows)}" if finding.follows else "molecular subtypes"
    differ = "They differ" if finding.survival_test.conclusion == "differ" else "No difference was shown"
    return f"{finding.k} distinct {groups}. {differ} in {endpoint}."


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
    noun = group_noun(result.plan, findings)
    if verdict.verdict == "not_shown":
        subject = noun if findings.molecular_subtypes.survival_test else "subtype"
        claim = f"No {subject}s were shown to predict {endpoint} in held-out patients."
    elif follows := findings.separation.follows:
        subject = f"Groups that follow {listed(follows)}"
        claim = f"{subject} predict {endpoint} in held-out patients; they may be an artefact."
    elif structure == "continuum":
        has_subtypes = findings.molecular_subtypes.structure == "distinct"
        rest = "" if has_subtypes else "; distinct subtypes were not found"
        claim = f"{noun.capitalize()}s predict {endpoint} in held-out patients{rest}."
    else:
        subject = "Distinct subtypes" if structure == "distinct" else "Subtypes"
        claim = f"{subject} predict {endpoint} in held-out patients."
    return f"{claim} The verdict is borderline." if verdict.borderline else claim
