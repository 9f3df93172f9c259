"""The look that all figures share, and their conversion to SVG."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import NamedTuple

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

# For subtypes alone: Okabe and Ito's colour-blind-safe palette. A dark third colour lets three risk groups
# read in order, and olive stands in for a yellow that cannot be read on white.
SUBTYPE_COLOURS = ("#0072B2", "#D55E00", "#882255", "#009E73", "#E69F00", "#56B4E9", "#000000", "#999933")
# For whatever else needs telling apart, so that it is not taken for a subtype. From Paul Tol's muted scheme.
OTHER_COLOURS = ("#332288", "#CC6677", "#117733", "#AA4499")
INK = "#1f2933"
SLATE = "#616e7c"
GREY = "#9aa5b1"
# More marks than this are drawn as an image inside the vector figure, at this resolution.
MOST_VECTOR_MARKS, RASTER_DPI = 1000, 170
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "image.aspect": "auto",
    "image.interpolation": "none",
    "legend.frameon": False,
    "figure.dpi": RASTER_DPI,
    "figure.constrained_layout.use": True,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Ignore the user's own Matplotlib settings, and never read ``$x$`` as mathematics."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's fonts supply what the measuring font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def colour(subtype: int) -> str:
    """A subtype's colour, the same in every figure."""
    return SUBTYPE_COLOURS[subtype % len(SUBTYPE_COLOURS)]


class Margins(NamedTuple):
    """Inches around each panel."""

    left: float
    right: float
    below: float
    above: float


def panel_grid(
    count: int, columns: int, size: tuple[float, float], margins: Margins
) -> tuple[Figure, list[Axes]]:
    """Panels of ``size`` inches, row by row. Fitting margins to the labels would double the time to draw."""
    columns, rows = min(columns, count), ceil(count / columns)
    width, height = margins.left + size[0] + margins.right, margins.below + size[1] + margins.above
    figure = Figure(figsize=(columns * width, rows * height))
    figure.set_layout_engine("none")
    plots = []
    for panel in range(count):
        row, column = divmod(panel, columns)
        corner = (column * width + margins.left, (rows - row - 1) * height + margins.below)
        shares = np.array([*corner, *size]) / np.tile(figure.get_size_inches(), 2)
        plots.append(figure.add_axes(tuple(shares)))
    return figure, plots


def to_svg(figure: Figure, name: str) -> str:
    """The same figure gives the same bytes, and its ids differ from those of any other name."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        # Unlike savefig, this does not draw the figure twice.
        FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return NOT_IN_XML.sub("", text.getvalue())
