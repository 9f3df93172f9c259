"""The report's sections, by topic. A function that ``section`` marks in any module here is found by itself.

``NAME_section(result, figures)`` saves its figures and returns the variables of ``sections/NAME.html``. The
section is left out if it returns None, or asks ``result.table`` for a table of the catalogue that the result
lacks. Every template also gets ``plan``, ``findings``, ``summary``, ``endpoint``, ``noun``, ``label_role``,
and the ``Groups`` of the report and of the saved model as ``group_names`` and ``model_names``. The report of
``prognotype validate`` has no ``findings`` or ``label_role``.
"""

from collections.abc import Callable
from dataclasses import dataclass

from prognotype.artifacts.publishing import RESULT
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures

Build = Callable[[StoredResult, Figures], Row | None]


@dataclass(frozen=True)
class Section:
    """A part of the report, at its ``order`` on the page. Those that give the findings start open."""

    order: int
    title: str
    is_open: bool
    shown_in: tuple[str, ...]
    build: Build


def section(
    order: int, title: str, *, is_open: bool = False, shown_in: tuple[str, ...] = (RESULT,)
) -> Callable[[Build], Section]:
    """Mark a function as a section. ``shown_in`` names the kinds of folder whose report has it."""
    return lambda build: Section(order, title, is_open, shown_in, build)
