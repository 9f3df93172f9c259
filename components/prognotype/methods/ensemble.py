"""A method fitted on the full cohort, in the form that is saved and that assigns new patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from prognotype.artifacts.fitted import read_fitted, read_one, write_fitted
from prognotype.core.arrays import Floats
from prognotype.core.cohort import Profiles
from prognotype.core.fitted import Calls, Encoder, Features, Fitted, Subtyper
from prognotype.methods.vote import Vote
from prognotype.transforms.recipe import Recipe

MEMBERS_FILE = "members.parquet"
RECIPE_FILE = "recipe.parquet"
VOTE_FILE = "vote.parquet"

E = TypeVar("E", bound=Encoder)
S = TypeVar("S", bound=Subtyper)


class ModelTypes:
    """The classes of a method's fitted parts, which say how to read them back."""

    recipe: ClassVar[type[Recipe[Any]]]
    encoder_type: ClassVar[type[Encoder]]
    subtyper_types: ClassVar[tuple[type[Subtyper], ...]]


class Member(Fitted, Generic[E, S]):
    """One seed of a model."""

    seed: int
    encoder: E
    subtyper: S

    def call(self, features: Features) -> Calls:
        """This seed's subtype and risk for each patient."""
        return self.subtyper.assign(self.encoder.encode(features))


def member_type(method: type[ModelTypes]) -> type[Member[Any, Any]]:
    """The class that stores a method's members, and reads them back."""
    parameters = (method.encoder_type, reduce(or_, method.subtyper_types))
    return Member[parameters]  # type: ignore[misc, valid-type]


@dataclass(frozen=True)
class Ensemble:
    """A fitted recipe, the members that read its features, and the vote that joins their calls."""

    recipe: Recipe[Any]
    members: tuple[Member[Any, Any], ...]
    vote: Vote

    @classmethod
    def of(cls, recipe: Recipe[Any], members: Sequence[Member[Any, Any]], training: Features) -> "Ensemble":
        """Join members that were fitted to these ``training`` features."""
        calls = [member.call(training) for member in members]
        return cls(recipe, tuple(members), Vote.fit(calls))

    @classmethod
    def read(cls, folder: Path, method: type[ModelTypes]) -> "Ensemble":
        """Read the three files that ``write`` makes."""
        return cls(
            read_one(folder / RECIPE_FILE, method.recipe),
            tuple(read_fitted(folder / MEMBERS_FILE, member_type(method))),
            read_one(folder / VOTE_FILE, Vote),
        )

    def write(self, folder: Path, method: type[ModelTypes]) -> None:
        """Write the recipe, the members and the vote."""
        write_fitted(folder / RECIPE_FILE, [self.recipe])
        write_fitted(folder / MEMBERS_FILE, (member_type(method)(**dict(member)) for member in self.members))
        write_fitted(folder / VOTE_FILE, [self.vote])

    def narrowed(self, recipe: Recipe[Any], **encoder_fields: Any) -> "Ensemble":
        """A model of one member, with a smaller recipe and the encoder's fields changed to read from it."""
        (member,) = self.members
        encoder = member.encoder.model_copy(update=encoder_fields)
        return Ensemble(recipe, (member.model_copy(update={"encoder": encoder}),), self.vote)

    def assign(self, profiles: Profiles) -> tuple[Calls, Floats]:
        """Each patient's call, and the share of the seeds that made it."""
        return self.call(self.recipe.apply(profiles)[0])

    def call(self, features: Features) -> tuple[Calls, Floats]:
        """As ``assign``, from features that the recipe has already made."""
        return self.vote.apply([member.call(features) for member in self.members])
