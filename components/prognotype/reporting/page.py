"""Puts the sections together into one HTML file that needs nothing else."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from prognotype.reporting import sections
from prognotype.reporting.drawing import house_style
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results
from prognotype.reporting.wording import FILTERS


def render_page(results: Results, summary: dict[str, Any], exports: Exports) -> str:
    """Build every section, which also saves its figures, and return the page."""
    # Whitespace around blocks is kept: trimming it runs one optional sentence into the next.
    templates = Environment(
        loader=PackageLoader("prognotype.reporting"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters.update({function.__name__: function for function in FILTERS})
    plan = results.plan
    templates.globals.update(
        plan=plan, findings=results.findings, summary=summary, endpoint=plan.endpoint, noun=results.noun
    )
    shown = []
    with house_style():
        for name, section in _sections():
            if (context := section.build(results, exports)) is not None:
                body = templates.get_template(f"sections/{name}.html").render(context)
                shown.append({"name": name, "title": section.TITLE, "body": body})
    return templates.get_template("page.html").render(sections=shown)


def _sections() -> list[tuple[str, ModuleType]]:
    names = [module.name for module in iter_modules(sections.__path__)]
    found = [(name, import_module(f"{sections.__name__}.{name}")) for name in names]
    return sorted(found, key=lambda named: named[1].ORDER)
