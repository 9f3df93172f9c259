"""Saves the report's figures as SVG files, and hands them to the page."""

import re
from dataclasses import dataclass

from markupsafe import Markup
from matplotlib.figure import Figure

from prognotype.artifacts.folder import ArtifactWriter
from prognotype.artifacts.results import StoredResult
from prognotype.reporting.drawing import to_svg


@dataclass(frozen=True)
class SavedFigure:
    """A figure's name, and its SVG as it goes into the page."""

    name: str
    svg: Markup


@dataclass(frozen=True)
class Figures:
    """Writes the figures of ``result`` to ``figures/`` in the writer's folder."""

    result: StoredResult
    writer: ArtifactWriter

    def save(self, name: str, figure: Figure) -> SavedFigure:
        """Save a figure, which takes the name of the table behind it."""
        if name not in self.result.tables:
            raise ValueError(f"The figure {name} has no table of that name behind it.")
        return self._write(name, to_svg(figure, name))

    def carry_over(self, name: str) -> SavedFigure | None:
        """The result's own figure, unchanged, for when its numbers were never stored. None if it has none."""
        svg = self.result.read(f"figures/{name}.svg")
        return self._write(name, svg.decode()) if svg else None

    def _write(self, name: str, svg: str) -> SavedFigure:
        self.writer.path(f"figures/{name}.svg").write_bytes(svg.encode())
        # Inside a page, the prologue and namespaces are noise, and the groups' ids would repeat.
        inline = re.sub(r'(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
        opening, rest = inline.split(">", 1)
        return SavedFigure(name, Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", opening) + ">" + rest))
