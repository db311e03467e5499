"""Rates as a bar chart."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

Rates = dict[str, dict[str, float]]

OURS = "#d95f02"
THEIRS = "#999999"
# In inches.
WIDTH = 7.0
BAR_HEIGHT = 0.22
# The room for a group's title, in bars.
TITLE_BARS = 2


def write_chart(rates: Rates, path: Path) -> None:
    """Writes SVG. Each group of bars has its own scale."""
    bars = [len(group) for group in rates.values()]
    figure = Figure(figsize=(WIDTH, BAR_HEIGHT * (sum(bars) + TITLE_BARS * len(bars))), layout="constrained")
    rows = figure.subplots(len(bars), squeeze=False, height_ratios=bars)
    for (axes,), (title, group) in zip(rows, rates.items(), strict=True):
        colors = [OURS if name.startswith("Belvedere") else THEIRS for name in group]
        axes.bar_label(axes.barh(list(group), list(group.values()), color=colors), fmt="%.1f", padding=3)
        axes.set_title(title, loc="left", fontsize="medium", fontweight="bold", parse_math=False)
        axes.invert_yaxis()
        axes.set_xticks([])
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, format="svg", metadata={"Creator": None, "Date": None})
