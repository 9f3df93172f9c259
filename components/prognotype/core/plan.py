"""What a user asks of a run, and the plan that ingest makes of it."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from prognotype.core.biology import BiologySettings
from prognotype.core.splits import BY_COHORT, RANDOM_FOLDS, WHOLE_COHORT, Scheme


class Record(BaseModel):
    """An immutable value that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def save(self, path: Path) -> None:
        """Write it as JSON."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what ``save`` wrote."""
        return cls.model_validate_json(path.read_bytes())


class RunOptions(Record):
    """The options of ``prognotype run``. None leaves the choice to the preset."""

    preset: str | None = None
    methods: tuple[str, ...] | None = None
    seeds: int | None = None
    repeats: int | None = None
    permutations: int | None = None


class PlannedMethod(Record):
    """A method as it will run, with every setting filled in."""

    name: str
    summary: str
    settings: dict[str, Any]
    seeds: int
    sees_survival: bool
    trains_network: bool
    paper: str | None = None
    risk_groups: int | None = None


class Replicate(Record):
    """A method and a block of its seeds: one step of a local run.

    A pipeline may spread it over pods. ``part`` then says which share of its fits is meant, such as 3 of 8.
    """

    id: str
    method: str
    seeds: tuple[int, ...]
    trains_network: bool
    part: tuple[int, int] = Field((1, 1), exclude=True)

    def parts(self, count: int) -> list[str]:
        """The ids of its ``count`` parts. A replicate that stays whole keeps its id."""
        return [f"{self.id}.part{n}of{count}" for n in range(1, count + 1)] if count > 1 else [self.id]


class Plan(Record):
    """Everything that decides a run, besides the cohort itself.

    ``notes`` are sentences for the report on what was left out and why. With ``keeps_sites_whole`` the
    primary method is also fitted on folds of whole sites. ``compared`` are the columns of published labels.
    ``cohorts`` names those of a study that has several, in the order of their folds.
    """

    study_name: str
    endpoint: str
    preset: str
    primary: str
    methods: tuple[PlannedMethod, ...]
    replicates: tuple[Replicate, ...]
    repeats: int
    permutations: int
    notes: tuple[str, ...] = ()
    keeps_sites_whole: bool = False
    compared: tuple[str, ...] = ()
    cohorts: tuple[str, ...] = ()
    biology: BiologySettings = BiologySettings()

    @property
    def scheme(self) -> Scheme:
        """The scheme whose held-out patients the findings rest on."""
        return BY_COHORT if self.cohorts else RANDOM_FOLDS

    def fits_under(self, method: str, scheme: Scheme) -> bool:
        """Whether a method is fitted on a scheme's splits. Whole sites are a check of the primary alone."""
        return scheme in (WHOLE_COHORT, self.scheme) or method == self.primary

    def method(self, name: str) -> PlannedMethod:
        """The planned method of this name."""
        return {method.name: method for method in self.methods}[name]

    def replicate(self, replicate_id: str) -> Replicate:
        """The replicate, or part of one, with this id."""
        whole, _, part = replicate_id.partition(".part")
        replicate = {replicate.id: replicate for replicate in self.replicates}[whole]
        return replicate.model_copy(update={"part": tuple(map(int, part.split("of")))}) if part else replicate
