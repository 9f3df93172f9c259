"""Kaplan-Meier plots with intervals, censoring marks and numbers at risk."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from prognotype.reporting.drawing import OTHER_COLOURS, SLATE, Margins, colour, panel_grid
from prognotype.reporting.wording import upper_first, wrapped

UNITS = (("Years", 365.25), ("Months", 365.25 / 12), ("Days", 1.0))
HALVES = {"low": SLATE, "high": OTHER_COLOURS[0]}
LEGEND_COLUMNS = 4
# In inches: a line of text, and the room for the time axis above the numbers at risk.
LINE, AXIS = 0.17, 0.6
# More steps or marks than this cannot be told apart, and would only swell the page.
MOST_STEPS = 500


@dataclass(frozen=True)
class Curve:
    """One group's Kaplan-Meier table, with its name and colour."""

    name: str
    colour: str
    table: pd.DataFrame


def survival_figure(panels: dict[str, pd.DataFrame], endpoint: str, noun: str) -> Figure:
    """A panel for each title, with a curve for each subtype in its table."""
    subtypes, name = [dict(list(table.groupby("subtype"))) for table in panels.values()], upper_first(noun)
    curves = [[Curve(f"{name} {n}", colour(n), tables[n]) for n in tables] for tables in subtypes]
    lines = max(title.count("\n") + 1 for title in panels) + ceil(max(map(len, curves)) / LEGEND_COLUMNS)
    figure, plots = _draw(curves, wrapped(upper_first(endpoint)), (3.7, 2.7), 1.05, 0.15 + lines * LINE)
    for plot, title, tables in zip(plots, panels, subtypes, strict=True):
        ends = {min(tables): " (lowest risk)", max(tables): " (highest risk)"} if len(tables) > 1 else {}
        plot.legend(
            plot.get_legend_handles_labels()[0],
            [f"{subtype}{ends.get(subtype, '')}" for subtype in tables],
            title=title,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=LEGEND_COLUMNS,
            fontsize=8.5,
            handlelength=1.2,
            columnspacing=1,
            borderaxespad=0,
        )
    return figure


def halves_figure(panels: list[tuple[str, pd.DataFrame]], endpoint: str) -> Figure:
    """A small panel for each title, with the curves below and above a feature's median."""
    curves = [
        [Curve(upper_first(level), shade, table[table["level"] == level]) for level, shade in HALVES.items()]
        for _, table in panels
    ]
    figure, plots = _draw(curves, wrapped(upper_first(endpoint), 26), (2.65, 1.8), 0.8, 0.4)
    for plot, (title, _) in zip(plots, panels, strict=True):
        plot.set_title(title, y=1)
        plot.legend(loc="lower left", fontsize=8, handlelength=1.2, labelspacing=0.2, borderaxespad=0.2)
    return figure


def _draw(
    panels: list[list[Curve]], label: str, size: tuple[float, float], left: float, above: float
) -> tuple[Figure, list[Axes]]:
    """All the panels share one time axis."""
    below = AXIS + LINE * (max(map(len, panels)) + 0.5)
    figure, plots = panel_grid(len(panels), 3, size, Margins(left, 0.15, below, above))
    last_day = max(1.0, *(curve.table["day"].max() for curves in panels for curve in curves))
    unit, days = next((unit for unit in UNITS if last_day >= 3 * unit[1]), UNITS[-1])
    end = last_day / days
    ticks = np.array(MaxNLocator(6, integer=True).tick_values(0, end))
    for plot, curves in zip(plots, panels, strict=True):
        plot.set(xticks=ticks[ticks <= end], xlim=(-0.06 * end, 1.02 * end), ylim=(0, 1.02))
        plot.set(xlabel=unit, ylabel=label)
        for curve in curves:
            _draw_curve(plot, curve, days)
        _draw_counts(figure, plot, curves, days)
    return figure, plots


def _draw_curve(plot: Axes, curve: Curve, days: float) -> None:
    table, shade = curve.table.assign(time=curve.table["day"] / days), curve.colour
    # Censoring does not move a curve, so only events and the two ends need a vertex.
    steps = _thinned(table[(table["events"] > 0) | table["time"].isin([0, table["time"].max()])])
    time, survival = np.append(0, steps["time"]), np.append(1, steps["survival"])
    plot.step(time, survival, where="post", color=shade, label=curve.name)
    plot.fill_between(steps["time"], steps["lower"], steps["upper"], step="post", fc=shade, alpha=0.15)
    marks = _thinned(table[table["censored"] > 0])
    plot.plot(marks["time"], marks["survival"], "|", color=shade, markersize=5, markeredgewidth=0.7)


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Of very many rows, the last in each sliver of time."""
    if len(rows) <= MOST_STEPS:
        return rows
    slivers = (rows["time"] * MOST_STEPS / rows["time"].max()).round()
    return rows[~slivers.duplicated(keep="last")]


def _draw_counts(figure: Figure, plot: Axes, curves: list[Curve], days: float) -> None:
    """A line of numbers at risk for each curve, under the ticks of the time axis."""
    ticks, start = plot.get_xticks(), plot.get_xlim()[0]

    def write(line: int, time: float, text: str, align: str, shade: str, indent: float = 0) -> None:
        place = offset_copy(plot.get_xaxis_transform(), figure, x=indent, y=-AXIS - line * LINE)
        plot.text(time, 0, text, transform=place, ha=align, color=shade, size=8.5)

    write(0, start, "Patients at risk", "left", "black")
    for line, curve in enumerate(curves, start=1):
        write(line, 0, curve.name, "right", curve.colour, indent=-0.25)
        rows = np.searchsorted(curve.table["day"] / days, ticks - 1e-9)
        for tick, count in zip(ticks, np.append(curve.table["at_risk"], 0)[rows], strict=True):
            write(line, tick, str(count), "center", curve.colour)
