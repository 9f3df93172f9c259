"""Reads all that can be read of one cohort, and notes each problem instead of stopping at the first."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from prognotype.artifacts.results import Row
from prognotype.core.arrays import Names
from prognotype.core.cohort import Cohort, CohortSize, Outcome, Profiles, burden_name
from prognotype.core.errors import InputError
from prognotype.core.study import CohortSpec
from prognotype.readers.clinical.covariates import Variables
from prognotype.readers.clinical.events import outcome_columns
from prognotype.readers.clinical.outcomes import STEPS, check_losses, read_outcomes
from prognotype.readers.clinical.patients import PatientRows, read_clinical, read_variables, select_rows
from prognotype.readers.clinical.samples import Link, Linker, read_sample_sheet
from prognotype.readers.cohort.duplicates import count_once, describe_duplicates
from prognotype.readers.cohort.flow import Flow
from prognotype.readers.cohort.understood import count_statuses
from prognotype.readers.ids import parse_barcode
from prognotype.readers.omics.features import refuse_outcome_copies
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.omics.layers import LayerReading, read_layer
from prognotype.readers.problems import NeedsKey, Problems, counted, listing, quoted
from prognotype.readers.tabular.files import Sources

Readings = dict[str, LayerReading]


@dataclass
class Survey:
    """What could be read of a cohort. ``cohort`` is None unless the outcome and every layer could be.

    Once there is a cohort, each of ``layers`` holds only its patients. The fields from ``folds`` on are those
    of a study's own cohort, and are as in ``Reading``.
    """

    sources: Sources
    genes: GeneTable
    problems: Problems = field(default_factory=Problems)
    notes: list[str] = field(default_factory=list)
    layers: Readings = field(default_factory=dict)
    flow: Flow | None = None
    cohort: Cohort | None = None
    statuses: list[Row] = field(default_factory=list)
    folds: pd.DataFrame | None = None
    exclusions: list[str] = field(default_factory=list)
    gene_sets: dict[str, dict[str, frozenset[str]]] = field(default_factory=dict)
    feature_genes: dict[str, pd.DataFrame] = field(default_factory=dict)
    atlas: pd.DataFrame | None = None


def survey_cohort(sources: Sources, spec: CohortSpec, genes: GeneTable, minimum: CohortSize) -> Survey:
    """Read the sample sheet, the clinical tables and the layers, and join them by patient."""
    survey = Survey(sources, genes)
    sheet: dict[str, Link] = {}
    tables: list[PatientRows] = []
    if spec.samples:
        with survey.problems.caught():
            sheet = read_sample_sheet(sources, spec.samples)
    with survey.problems.caught():
        tables, sheet, survey.notes = read_clinical(sources, spec.clinical, sheet)
    linker = Linker(set(tables[0].patients) if tables else set(), sheet, spec.tcga_sample_types)
    has_ids = not survey.problems

    outcomes, covariates, descriptors = None, Variables(), Variables()
    if tables:
        survey.flow = Flow("In the clinical table", linker.patients)
        with survey.problems.caught():
            tables = select_rows(tables, spec.clinical)
            survey.flow.keep("Selected by keep", tables[0].patients, always=bool(spec.clinical.keep))
        with survey.problems.caught():
            outcomes = read_outcomes(tables, spec.clinical)
        with survey.problems.caught():
            covariates, descriptors, notes = read_variables(tables, spec.clinical)
            survey.notes += notes

    _read_layers(survey, spec, linker, has_ids)
    modelled = {name: layer for name, layer in survey.layers.items() if not spec.layers[name].described_only}
    if all(layer.described_only for layer in spec.layers.values()):
        survey.problems.append(f"{sources.beside}: every layer is `described_only`, and a model needs one.")
        return survey
    if outcomes is not None and spec.clinical.missing_outcomes == "stop":
        with survey.problems.caught():
            check_losses(tables[0].table.address, spec.clinical, _with_samples(outcomes, spec, modelled))
    if survey.flow and outcomes is not None and len(survey.layers) == len(spec.layers):
        _narrow(survey.flow, spec, outcomes, modelled)
        analysed = outcomes.loc[sorted(survey.flow.patients)]
        survey.cohort = count_once(_join(analysed, covariates, descriptors, survey.layers, modelled))
        survey.flow.keep("Not a repeat of another id", survey.cohort.profiles.patients)
        survey.notes += describe_duplicates(survey.cohort)
        survey.statuses = count_statuses(outcomes.loc[survey.cohort.profiles.patients])
        _check(survey, survey.cohort, minimum)
    return survey


def _read_layers(survey: Survey, spec: CohortSpec, linker: Linker, has_ids: bool) -> None:
    """Where the clinical ids could not be read, it is no further problem that a layer matches none."""
    outcome = outcome_columns(spec.clinical)
    for name, layer in spec.layers.items():
        with survey.problems.caught(f"Layer {name}: "):
            try:
                survey.layers[name] = read_layer(survey.sources, layer, linker, outcome, survey.genes)
                survey.notes += [f"Layer {name}: {note}" for note in survey.layers[name].notes]
            except NeedsKey as error:
                if error.key != "samples":
                    raise
                if has_ids:
                    raise InputError(
                        f"{error} The patients have ids like {listing(sorted(linker.patients)[:3])}. If the "
                        "samples have ids of their own, link them with a `samples` sheet."
                    ) from error


def _with_samples(outcomes: pd.DataFrame, spec: CohortSpec, readings: Readings) -> pd.DataFrame:
    """The outcomes of those who have the layers that it takes to be analysed."""
    present = [outcomes.index.isin(list(reading.tumours)) for reading in readings.values()]
    enough = np.any if spec.missing_layers == "keep" else np.all
    return outcomes[enough(present, axis=0)] if present else outcomes


def _narrow(flow: Flow, spec: CohortSpec, outcomes: pd.DataFrame, readings: Readings) -> None:
    for number, step in enumerate(STEPS):
        flow.keep(step, outcomes.index[outcomes["step"] > number])
    if spec.missing_layers == "keep":
        anywhere = set().union(*(reading.tumours for reading in readings.values()))
        flow.keep("With a tumour sample in any layer", anywhere, always=True)
        return
    for name, reading in readings.items():
        flow.keep(f"With a tumour sample in {name}", reading.tumours, always=True)


def _join(
    outcomes: pd.DataFrame,
    covariates: Variables,
    descriptors: Variables,
    readings: Readings,
    modelled: Container[str],
) -> Cohort:
    """The cohort of ``outcomes``. ``readings`` shrink to it in turn, to save memory."""
    patients = outcomes.index.to_numpy(object)
    outcome = Outcome(outcomes["time"].to_numpy(float), outcomes["event"].to_numpy(float) == 1)
    descriptors = descriptors | _origins(patients, readings) | descriptors
    layers, normals = {}, {}
    for name, reading in readings.items():
        rows = pd.Index(list(reading.tumours)).get_indexer(patients)
        layers[name] = reading.layer.take(rows)
        layers[name].values[rows < 0] = np.nan
        if reading.burden is not None:
            descriptors[burden_name(name)] = pd.Series(reading.burden, list(reading.tumours), float)
        if reading.normals and name in modelled:
            rows = len(reading.tumours) + np.arange(len(reading.normals))
            normals[name] = np.array(reading.normals, object), reading.layer.take(rows)
        readings[name] = replace(reading, layer=layers[name])
    described = {name: layers.pop(name) for name in readings if name not in modelled}
    profiles = Profiles(patients, layers, _frame(covariates, patients))
    return Cohort(profiles, outcome, _frame(descriptors, patients), normals, described=described)


def _origins(patients: Names, readings: Readings) -> Variables:
    """The batch of a patient's sample in the first layer that has one, and TCGA's source site."""
    origins = {}
    links = [link for reading in reversed(readings.values()) for link in reading.tumours.values()]
    if batches := {link.patient: link.batch for link in links if link.batch}:
        origins["batch"] = pd.Series(batches, dtype="category")
    if len(patients) and all(map(parse_barcode, patients)):
        origins["source site"] = pd.Series([patient[5:7] for patient in patients], patients, "category")
    return origins


def _frame(variables: Variables, patients: Names) -> pd.DataFrame:
    frame = pd.DataFrame(index=range(len(patients)))
    for name, values in variables.items():
        column = values.reindex(patients).reset_index(drop=True)
        is_unordered = isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered
        frame[name] = column.cat.remove_unused_categories() if is_unordered else column
    return frame


def _check(survey: Survey, cohort: Cohort, minimum: CohortSize) -> None:
    address = survey.sources.beside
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
    for name, layer in cohort.layers.items():
        with survey.problems.caught(f"Layer {name}: "):
            if not layer.present.any():
                raise InputError(f"{survey.layers[name].address}: holds none of the analysed patients.")
            refuse_outcome_copies(survey.layers[name].address, layer, cohort.outcome)
