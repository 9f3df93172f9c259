"""Judges the predictions: on held-out patients first, and in sample for comparison with the papers."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.findings import CONSENSUS, Findings
from prognotype.artifacts.folder import ArtifactWriter
from prognotype.evaluation.accuracy import horizon_tables
from prognotype.evaluation.added_value import added_value
from prognotype.evaluation.apparent import apparent_tables
from prognotype.evaluation.clinical import label_tables
from prognotype.evaluation.comparison import concordance_tables
from prognotype.evaluation.decisions import held_out_decisions
from prognotype.evaluation.displays import display_tables
from prognotype.evaluation.failures import failed_fits, replicate_outcomes
from prognotype.evaluation.hazards import hazard_ratios, univariable
from prognotype.evaluation.method_tables import method_tables
from prognotype.evaluation.molecular import method_agreement, molecular_subtypes
from prognotype.evaluation.other_cohorts import validate_in_other_cohorts
from prognotype.evaluation.panels import panel_tables
from prognotype.evaluation.published import published_tables
from prognotype.evaluation.run import Run
from prognotype.evaluation.separation import separation
from prognotype.evaluation.stability import stability
from prognotype.evaluation.survival_summary import survival_tables
from prognotype.evaluation.verdict import judge


@threadpool_limits.wrap(limits=1)
def validate(cohort: Path, features: Path, subtypes: Path, out: Path) -> None:
    """Write the findings, and a table for everything that the report shows of them."""
    writer = ArtifactWriter(out, "validate", [cohort, features, subtypes])
    study = CohortArtifact(cohort)
    run = Run(study, subtypes)
    verdict, permutations = judge(run)
    structure, places = separation(run, features, study.plan.primary)
    molecular, molecular_tables = molecular_subtypes(run, features, verdict)
    stable = separation(run, features, CONSENSUS)[0] if len(run.labels_of(CONSENSUS)) else None
    tables = {
        "predictions": run.predictions.query("role != 'training'").drop(columns="row"),
        "permutations": permutations,
        "separation": places,
        "hazard_ratios": hazard_ratios(
            run.held_out_labels, study.covariates.join(run.followed, lsuffix=" (clinical)"), run.primary_calls
        ),
        "univariable": univariable(study.covariates, study.descriptors, study.outcome),
        "stability": stability(study.plan, run.predictions),
        "failed_fits": failed_fits(run.table("fits")),
        "replicates": replicate_outcomes(study.plan, run.table("fits")),
        "method_agreement": method_agreement(run),
        **molecular_tables,
        **concordance_tables(run),
        **horizon_tables(run),
        "decisions": held_out_decisions(run),
        **panel_tables(run),
        **label_tables(run),
        **published_tables(run),
        **apparent_tables(run),
        **method_tables(run),
        **validate_in_other_cohorts(study, subtypes / "models"),
    }
    tables |= survival_tables(tables, study.outcome, study.plan.primary)
    writer.tables(tables | display_tables(run, tables))
    Findings(
        verdict=verdict,
        separation=structure,
        added_value=added_value(run),
        molecular_subtypes=molecular,
        consensus_separation=stable,
    ).write(out)
    writer.finish()
