"""The training results as a picture: one panel a workload, one bar a library."""

import math
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.report import number
from benchmarks.results import Comparison, Results

OURS, PEERS, INK = "#1f6fd0", "#b4b9c0", "#24292f"
COLUMNS = 3


def draw_panel(axes: Axes, line: Comparison) -> None:
    entries = [line.ours, *line.rivals]
    speeds = [1e-3 / entry.median for entry in entries]
    colours = [OURS] + [PEERS] * len(line.rivals)
    bars = axes.barh([entry.name for entry in entries], speeds, height=0.7, color=colours)
    axes.bar_label(bars, [number(speed) for speed in speeds], padding=3, color=INK)
    axes.set_title(
        f"{line.name}: {number(line.ratio, 2)}× {line.rival.name}", loc="left", weight="bold"
    )
    axes.set(xlim=(0, 1.3 * max(speeds)), xticks=[])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw_chart(results: Results, path: Path) -> None:
    lines = results.comparisons
    rows = math.ceil(len(lines) / COLUMNS)
    # A fixed salt and no date, so that equal results give an equal file.
    style = {"svg.hashsalt": "fastnn", "font.size": 9, "axes.titlesize": 10, "text.color": INK}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(9, 0.5 + 1.6 * rows), layout="constrained")
        figure.get_layout_engine().set(h_pad=0.1)
        figure.suptitle("Training speed, in thousands of examples a second", size=12)
        for index, line in enumerate(lines, 1):
            draw_panel(figure.add_subplot(rows, COLUMNS, index), line)
        figure.savefig(path, dpi=130, metadata={"Date": None})
