"""Finds the text of a figure that is cut off or that covers other text."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def faults(figure):
    renderer, drawn = FigureCanvasAgg(figure).get_renderer(), []
    for text in figure.findobj(Text):
        # Axes keep labels for ticks that they do not show, so only what is really drawn counts.
        text.draw = lambda _, text=text: drawn.append(text)
    figure.draw(renderer)
    drawn = [text for text in dict.fromkeys(drawn) if text.get_visible() and text.get_text().strip()]
    boxes = {text: text.get_window_extent(renderer).padded(1, -1) for text in drawn}
    inside = figure.bbox.padded(1)
    cut = [text for text, box in boxes.items() if inside.count_contains(box.corners()) < 4]
    upright = [text for text in drawn if text.get_rotation() % 90 == 0]
    covered = [pair for pair in combinations(upright, 2) if boxes[pair[0]].overlaps(boxes[pair[1]])]
    shortened = [text for text in drawn if "…" in text.get_text()]
    return [f"cut: {text.get_text()}" for text in cut + shortened] + [
        f"{first.get_text()} covers {second.get_text()}" for first, second in covered
    ]
