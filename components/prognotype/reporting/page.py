"""Puts the sections together into one HTML file that needs nothing else."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from prognotype.artifacts.folder import ArtifactWriter
from prognotype.artifacts.publishing import COMPARISON, RESULT
from prognotype.artifacts.results import MissingTable, Row, StoredResult
from prognotype.reporting import sections
from prognotype.reporting.drawing import house_style, label
from prognotype.reporting.groups import model_groups, reported_groups
from prognotype.reporting.privacy import Redactor
from prognotype.reporting.sections import Figures, Section
from prognotype.reporting.style import Style
from prognotype.reporting.wording import FILTERS, JUDGEMENTS


def write_report(
    result: StoredResult, writer: ArtifactWriter, style: Style | None = None, *, for_print: bool = False
) -> None:
    """Draw ``report.html`` and ``figures/`` from a result folder alone.

    ``for_print`` adds each figure as PDF and PNG, and the workbook.
    """
    with house_style(style):
        templates = templates_of(result)
        lacking: dict[str, str] = {}
        shown = list(built_sections(Figures(result, writer, for_print), templates, lacking))
        page = templates.get_template("page.html").render(sections=shown, lacking=lacking)
        if for_print:
            from prognotype.reporting.workbook import write_workbook

            write_workbook(result, shown, writer.path("tables.xlsx"))
    writer.path("report.html").write_text(page, encoding="utf-8")


def first_screen(result: StoredResult) -> str:
    """The report's header and answers, as HTML whose styles leave the page around it alone."""
    with house_style():
        templates = templates_of(result)
        answers = next(built_sections(Figures(result), templates))
        return templates.get_template("notebook.html").render(answers=answers["body"])


def draw_figures(result: StoredResult, style: Style | None, until: str | None = None) -> dict[str, Figure]:
    """The report's figures by name. It stops at the section that has the figure ``until``."""
    figures = Figures(result)
    with house_style(style):
        for _ in built_sections(figures, templates_of(result)):
            if until in figures.drawn:
                break
    return figures.drawn


def templates_of(result: StoredResult) -> Environment:
    """The templates, with the filters and variables that they all share."""
    # Whitespace around blocks is kept: trimming it runs one optional sentence into the next.
    # Each template is rendered once, which would not repay optimising it.
    loader = PackageLoader("prognotype.reporting")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, optimized=False)
    templates.filters.update({function.__name__: function for function in (*FILTERS, *JUDGEMENTS, label)})
    redactor = Redactor(result)
    templates.filters.update(shareable=redactor.text, shareable_note=redactor.note)
    templates.globals.update(plan=result.plan, summary=result.summary, endpoint=label(result.plan.endpoint))
    if result.manifest.stage == RESULT:
        templates.globals.update(findings=result.findings, label_role=result.label_role)
    if result.manifest.stage != COMPARISON:
        groups = reported_groups(result)
        templates.globals.update(noun=groups.noun, group_names=groups, model_names=model_groups(result))
    return templates


def built_sections(
    figures: Figures, templates: Environment, lacking: dict[str, str] | None = None
) -> Iterator[Row]:
    """Each section that the result has, in order. It is built, and its figures saved, when asked for.

    ``lacking`` gains the title of each section that could not be built, with the table that it missed.
    """
    result = figures.result
    titles: dict[str, str] = {}
    for name, section in _all_sections().items():
        if not section.applies_to(result):
            continue
        try:
            context = section.build(result, figures)
        except MissingTable as missing:
            if lacking is not None:
                lacking[section.title] = missing.table
            continue
        if context is not None:
            body = templates.get_template(f"sections/{name}.html").render(context, titles=titles)
            titles[name] = section.title
            is_open = section.is_open or result.is_validation
            yield {"name": name, "title": section.title, "body": body, "is_open": is_open}


def _all_sections() -> dict[str, Section]:
    """The sections of every module in ``sections/``, by the names of their templates, in the page's order."""
    found = {}
    for module in iter_modules(sections.__path__):
        for function, value in vars(import_module(f"{sections.__name__}.{module.name}")).items():
            if isinstance(value, Section):
                found[function.removesuffix("_section")] = value
    return dict(sorted(found.items(), key=lambda named: named[1].order))
