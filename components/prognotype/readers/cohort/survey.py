"""Reads all that can be read of one cohort, and notes each problem instead of stopping at the first."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from prognotype.core.arrays import Names
from prognotype.core.cohort import Cohort, Layer, Outcome, Profiles
from prognotype.core.errors import InputError
from prognotype.core.study import CohortSpec
from prognotype.readers.clinical.outcomes import STEPS, outcome_columns, read_outcomes
from prognotype.readers.clinical.patients import PatientRows, read_clinical, read_variables, select_rows
from prognotype.readers.clinical.samples import Link, Linker, read_sample_sheet
from prognotype.readers.cohort.flow import Flow
from prognotype.readers.ids import parse_barcode
from prognotype.readers.omics.features import are_probes
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.layers import LayerReading, Orientation, UnknownAxes, read_layer
from prognotype.readers.omics.leakage import refuse_outcome_copies
from prognotype.readers.omics.scales import Evidence
from prognotype.readers.problems import Problems, counted, listing, quoted
from prognotype.readers.tabular.files import Sources


class Minimum(NamedTuple):
    patients: int
    events: int


@dataclass(frozen=True)
class LayerSummary:
    """``patients`` have a tumour in the layer. ``unmatched`` are the ids that no clinical row fits."""

    address: str
    kind: str
    scale: str
    orientation: Orientation
    features: int
    samples: int
    patients: frozenset[str]
    normals: int
    unmatched: list[str]
    missing_share: float
    mapped_share: float | None
    evidence: Evidence


@dataclass
class Survey:
    """``cohort`` is None unless the outcome and every layer could be read."""

    problems: Problems = field(default_factory=Problems)
    notes: list[str] = field(default_factory=list)
    layers: dict[str, LayerSummary] = field(default_factory=dict)
    flow: Flow | None = None
    cohort: Cohort | None = None


def survey_cohort(sources: Sources, spec: CohortSpec, genes: GeneTable, minimum: Minimum) -> Survey:
    survey = Survey()
    sheet: dict[str, Link] = {}
    tables: list[PatientRows] = []
    if spec.samples:
        with survey.problems.caught():
            sheet = read_sample_sheet(sources, spec.samples)
    with survey.problems.caught():
        tables = read_clinical(sources, spec.clinical, sheet, survey.notes)
    known = set(tables[0].patients) if tables else set()
    can_link = not survey.problems

    outcomes = variables = None
    if tables:
        survey.flow = Flow("In the clinical table", known)
        with survey.problems.caught():
            tables = select_rows(tables, spec.clinical)
            survey.flow.keep("Selected by keep", tables[0].patients, always=bool(spec.clinical.keep))
        with survey.problems.caught():
            outcomes = read_outcomes(tables[0].table, tables[0].patients, spec.clinical)
        with survey.problems.caught():
            variables = read_variables(tables, spec.clinical, survey.notes)

    linker = Linker(known, sheet, spec.tcga_sample_types)
    readings = _read_layers(survey, sources, spec, linker, known if can_link else None, genes)
    if survey.flow and outcomes is not None and len(readings) == len(spec.layers):
        _narrow(survey.flow, spec, outcomes, readings)
        survey.cohort = _join(survey.flow, outcomes, variables or ({}, {}), readings)
        _check(survey, survey.cohort, sources.beside, minimum)
    return survey


def _read_layers(
    survey: Survey,
    sources: Sources,
    spec: CohortSpec,
    linker: Linker,
    known: set[str] | None,
    genes: GeneTable,
) -> dict[str, LayerReading]:
    """``known`` is None where the clinical ids could not be read, and then no mismatch is a problem."""
    readings = {}
    for name, layer_spec in spec.layers.items():
        notes: list[str] = []
        with survey.problems.caught(f"Layer {name}: "):
            try:
                reading = read_layer(
                    sources, layer_spec, linker, outcome_columns(spec.clinical), genes, notes
                )
            except UnknownAxes as error:
                if known is None:
                    continue
                raise InputError(
                    f"{error} The patients have ids like {listing(sorted(known)[:3])}. If the "
                    "samples have ids of their own, link them with a `samples` sheet."
                ) from error
            readings[name] = reading
            survey.layers[name] = summary = _summarise(reading, known or set(reading.tumours), genes)
            if summary.unmatched:
                found = f"{counted(len(summary.unmatched), 'id')} of no patient in the clinical table"
                notes.append(f"Left out {found}: {listing(summary.unmatched, 3)}.")
            if summary.mapped_share is not None:
                notes.append(f"The gene table knows {summary.mapped_share:.0%} of the features.")
        survey.notes += [f"Layer {name}: {note}" for note in notes]
    return readings


def _summarise(reading: LayerReading, known: set[str], genes: GeneTable) -> LayerSummary:
    layer = reading.layer
    features = layer.features.tolist()
    names_genes = genes.symbols and layer.kind_traits.names_genes and not are_probes(features)
    gaps = sum(int(np.isnan(row).sum()) for row in layer.values[: len(reading.tumours)])
    return LayerSummary(
        address=reading.address,
        kind=layer.kind,
        scale=layer.scale,
        orientation=reading.orientation,
        features=len(features),
        samples=reading.samples,
        patients=frozenset(known.intersection(reading.tumours)),
        normals=len(reading.normals),
        unmatched=sorted({*reading.unmatched, *set(reading.tumours).difference(known)}),
        missing_share=gaps / (len(reading.tumours) * len(features)),
        mapped_share=genes.match(features).share if names_genes else None,
        evidence=reading.evidence,
    )


def _narrow(flow: Flow, spec: CohortSpec, outcomes: pd.DataFrame, readings: dict[str, LayerReading]) -> None:
    for number, step in enumerate(STEPS):
        flow.keep(step, outcomes.index[outcomes["step"] > number])
    if spec.missing_layers == "keep":
        anywhere = set().union(*(reading.tumours for reading in readings.values()))
        flow.keep("With a tumour sample in any layer", anywhere, always=True)
        return
    for name, reading in readings.items():
        flow.keep(f"With a tumour sample in {name}", reading.tumours, always=True)


def _join(
    flow: Flow,
    outcomes: pd.DataFrame,
    variables: tuple[dict[str, pd.Series], dict[str, pd.Series]],
    readings: dict[str, LayerReading],
) -> Cohort:
    """Empties ``readings`` as it goes, so that no more than one layer is held twice."""
    patients = np.array(sorted(flow.patients), object)
    outcomes = outcomes.loc[patients]
    outcome = Outcome(outcomes["time"].to_numpy(float), outcomes["event"].to_numpy(float) == 1)
    covariates, descriptors = variables
    descriptors = descriptors | {
        name: values for name, values in _origins(patients, readings).items() if name not in descriptors
    }
    layers: dict[str, Layer] = {}
    normals = {}
    for name in list(readings):
        reading = readings.pop(name)
        layers[name] = reading.rows(patients)
        if reading.normals:
            normals[name] = reading.normal_tissue()
    return Cohort(
        Profiles(patients, layers, _frame(covariates, patients)),
        outcome,
        _frame(descriptors, patients),
        normals,
    )


def _origins(patients: Names, readings: dict[str, LayerReading]) -> dict[str, pd.Series]:
    """The batch of a patient's sample in the first layer that has one, and TCGA's source site."""
    origins = {}
    links = [link for reading in reversed(readings.values()) for link in reading.tumours.values()]
    if batches := {link.patient: link.batch for link in links if link.batch}:
        origins["batch"] = pd.Series(batches, dtype="category")
    if len(patients) and all(map(parse_barcode, patients)):
        origins["source site"] = pd.Series([patient[5:7] for patient in patients], patients, "category")
    return origins


def _frame(variables: dict[str, pd.Series], patients: Names) -> pd.DataFrame:
    frame = pd.DataFrame(index=range(len(patients)))
    for name, values in variables.items():
        column = values.reindex(patients).reset_index(drop=True)
        is_unordered = isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered
        frame[name] = column.cat.remove_unused_categories() if is_unordered else column
    return frame


def _check(survey: Survey, cohort: Cohort, address: str, minimum: Minimum) -> None:
    patients, events = len(cohort.outcome), int(cohort.outcome.event.sum())
    if patients < minimum.patients or events < minimum.events:
        overlap = "".join(
            f" Layer {name} has tumours of {counted(len(layer.patients), 'patient')} in the clinical table"
            + (f"; unmatched: {listing(layer.unmatched, 3)}." if layer.unmatched else ".")
            for name, layer in survey.layers.items()
        )
        survey.problems.append(
            f"{address}: {counted(patients, 'patient')} with {counted(events, 'event')} can be analysed. "
            f"The minimum is {minimum.patients} patients and {minimum.events} events.{overlap}"
        )
        return
    for name, values in cohort.profiles.covariates.items():
        if values.isna().all():
            survey.problems.append(f"{address}: the covariate {quoted(name)} is missing for every patient.")
    for name, layer in cohort.profiles.layers.items():
        with survey.problems.caught(f"Layer {name}: "):
            if not layer.present.any():
                raise InputError(f"{survey.layers[name].address}: holds none of the analysed patients.")
            refuse_outcome_copies(survey.layers[name].address, layer, cohort.outcome)
