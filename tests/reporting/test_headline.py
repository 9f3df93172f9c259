from types import SimpleNamespace

from prognotype.artifacts.findings import MolecularSubtypes, Separation
from prognotype.reporting.summary import headline, molecular_headline


def test_a_gap_that_was_set_aside_is_named_and_never_called_distinct_subtypes():
    findings = SimpleNamespace(
        verdict=SimpleNamespace(verdict="prognostic", artefact=(), borderline=False),
        separation=Separation(structure="distinct", follows=("depth",)),
        molecular_subtypes=MolecularSubtypes(structure="continuum", k=1, artefacts=("depth",)),
    )
    result = SimpleNamespace(plan=SimpleNamespace(endpoint="relapse", primary="compact-rsc"))
    assert molecular_headline(findings, "relapse").endswith("between groups of patients, except by depth.")
    assert headline(result, findings).startswith("Groups that follow depth predict relapse")
