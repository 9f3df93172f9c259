"""Puts the sections together into one HTML file that needs nothing else."""

from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

from jinja2 import Environment, PackageLoader, StrictUndefined

from prognotype.artifacts.folder import ArtifactWriter
from prognotype.artifacts.results import MissingTable, StoredResult
from prognotype.reporting import sections
from prognotype.reporting.drawing import house_style
from prognotype.reporting.figures import Figures
from prognotype.reporting.judgements import JUDGEMENTS
from prognotype.reporting.privacy import Redactor
from prognotype.reporting.wording import FILTERS


def write_report(result: StoredResult, writer: ArtifactWriter) -> None:
    """Draw ``report.html`` and ``figures/`` from a result folder alone."""
    # Whitespace around blocks is kept: trimming it runs one optional sentence into the next.
    templates = Environment(
        loader=PackageLoader("prognotype.reporting"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters.update({function.__name__: function for function in (*FILTERS, *JUDGEMENTS)})
    redactor = Redactor(result)
    templates.filters.update(shareable=redactor.text, shareable_note=redactor.note)
    shared = {name: getattr(result, name) for name in ("plan", "findings", "summary", "noun", "label_role")}
    templates.globals.update(shared, endpoint=result.plan.endpoint)
    names = [module.name for module in iter_modules(sections.__path__)]
    modules = {name: import_module(f"{sections.__name__}.{name}") for name in names}
    shown = []
    for name, section in sorted(modules.items(), key=lambda named: named[1].ORDER):
        with house_style(), suppress(MissingTable):
            if (context := section.build(result, Figures(result, writer))) is not None:
                body = templates.get_template(f"sections/{name}.html").render(context)
                shown.append({"name": name, "title": section.TITLE, "body": body})
    page = templates.get_template("page.html").render(sections=shown)
    writer.path("report.html").write_text(page, encoding="utf-8")
