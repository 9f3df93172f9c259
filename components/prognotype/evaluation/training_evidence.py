"""All that ``validate`` can learn of whom a saved model has seen. Each source adds to the others."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import pandas as pd

from prognotype.core.cohort import Cohort
from prognotype.core.errors import InputError
from prognotype.core.study import AnyStudy, Study
from prognotype.prediction.saved import SavedModel
from prognotype.prediction.scaling import CannotScore
from prognotype.prediction.training_record import has_training_values, recorded_patients, risks_to_recognise
from prognotype.readers.atlas.record import AtlasRecord
from prognotype.readers.cohort.assembly import Reading
from prognotype.readers.cohort.known_patients import KnownPatients, NewCohorts, find_known_patients
from prognotype.readers.cohort.new_cohort import NewCohort
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.pooled.study import load_any_study
from prognotype.readers.pooled.survey import survey_any_study
from prognotype.readers.problems import counted, quoted

# A study that has grown, or lost a few patients to corrections, is still the model's own.
LEAST_OF_TRAINING = 0.9


@dataclass(frozen=True)
class TrainingEvidence:
    """``recorded`` comes from the result folder around the model."""

    cohorts: NewCohorts
    recorded: KnownPatients | None
    atlas: AtlasRecord | None
    has_profiles: bool = False

    @classmethod
    def gather(cls, saved: SavedModel, study_file: str | None) -> Self:
        """Refuses a ``study_file`` on which the model was not trained, as it would clear the wrong people."""
        recorded = recorded_patients(saved)
        known = [recorded, *recorded.under_own_ids()] if recorded else []
        atlas = saved.training.atlas
        if study_file is None:
            return cls(NewCohorts(known), recorded, atlas)
        study = load_any_study(study_file)
        reading = survey_any_study(study).checked()
        _require_own_study(saved, study, reading.cohort, recorded)
        # Release 0.2.0 kept no record of the atlas in its models.
        if atlas is None and study.atlas and reading.atlas is not None:
            atlas = AtlasRecord.of(reading.atlas, study.atlas.leave_out, reading.cohort, reading.genes)
        reading = replace(reading, genes=reading.genes.filled_from(saved.genes))
        return cls(NewCohorts(KnownPatients.in_study(reading) + known), recorded, atlas, has_profiles=True)

    @property
    def overlap_check(self) -> Literal["profiles", "ids", "none"]:
        """The strongest evidence at hand."""
        if self.has_profiles:
            return "profiles"
        return "ids" if self.recorded else "none"

    def admit(self, study: Study, reading: Reading, saved: SavedModel) -> tuple[NewCohort, Reading]:
        """As ``NewCohorts.admit``, and the model's own medians give away its whole training cohort."""
        score = partial(risks_to_recognise, saved) if self.recorded else None
        is_training_cohort = has_training_values(saved, reading.cohort.profiles)
        new, reading = self.cohorts.admit(study.name, study.clinical.endpoint, reading, score)
        if not is_training_cohort:
            return new, reading
        rest = pd.DataFrame({"patient": new.cohort.profiles.patients, "evidence": "the whole cohort"})
        nobody = new.cohort.take(rest.index[:0].to_numpy())
        return replace(new, cohort=nobody, shared=pd.concat([new.shared, rest])), reading

    def require_outside_atlas(self, new: NewCohort, genes: GeneTable) -> None:
        """Raise ``CannotScore`` for a cohort whose outcomes went into the model's atlas."""
        if self.atlas and len(new.cohort.profiles):
            why = self.atlas.why_seen(new.name, new.cohort, genes)
            if why:
                raise CannotScore(why)


def _require_own_study(
    saved: SavedModel, study: AnyStudy, cohort: Cohort, recorded: KnownPatients | None
) -> None:
    card = saved.card
    has_values = has_training_values(saved, cohort.profiles)
    has_size = (len(cohort.outcome), cohort.outcome.event.sum()) == (card.patients, card.events)
    if has_values or (has_values is None and has_size):
        return
    if recorded:
        found = find_known_patients(cohort, [recorded], risks_to_recognise(saved, cohort.profiles)).shared
        if found["same_as"].nunique() >= LEAST_OF_TRAINING * card.patients:
            return
    raise InputError(
        f"{study.address}: the model was not trained on this study's data, so it cannot show who the "
        f"training patients were. Give the study file of {quoted(card.study)}, with "
        f"{counted(card.patients, 'patient')} and {counted(card.events, 'event')}."
    )
