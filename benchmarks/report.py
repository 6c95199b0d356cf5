"""Results as tables, for the terminal and for the marked places in the docs."""

import math
import re
from dataclasses import dataclass

import rich.box
import rich.table

from benchmarks.results import Comparison, Entry, Results
from benchmarks.sections import SWEEP_TARGETS
from benchmarks.summary import Summary

PER_UNIT = {"µs": 1e6, "ms": 1e3, "s": 1, "MB": 1e-6}
MARKED = re.compile(r"(<!-- benchmark: (\S+)(?: (\S+))? -->\n).*?(<!-- end -->)", re.S)


@dataclass
class Table:
    """Rows of cells by column name. A column that no row fills is left out."""

    rows: list[dict[str, str]]

    @property
    def columns(self) -> list[str]:
        return [name for name in self.rows[0] if any(row[name] for row in self.rows)]

    def markdown(self) -> str:
        columns = self.columns
        lines = [columns, ["---"] * len(columns), *([r[c] for c in columns] for r in self.rows)]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)

    def for_terminal(self) -> rich.table.Table:
        columns = self.columns
        table = rich.table.Table(*columns, box=rich.box.SIMPLE_HEAD)
        for row in self.rows:
            missed = row.get("Result", "").startswith("missed")
            table.add_row(*(row[name] for name in columns), style="red" if missed else None)
        return table


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return ""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def amount(line: Comparison, entry: Entry) -> str:
    return f"{number(entry.median * PER_UNIT[line.unit])} {line.unit}"


def megabytes(entry: Entry) -> str:
    return f"{entry.peak_memory / 1e6:,.0f}" if entry.peak_memory else ""


def ratio(line: Comparison) -> str:
    low, high = line.spread
    return f"{number(line.ratio)}×" + (f" ({number(low)}–{number(high)})" if low < high else "")


def case(line: Comparison) -> str:
    return ": ".join(filter(None, [line.group, line.name]))


def verdict(line: Comparison) -> str:
    return "met" if line.met else "missed" if line.learned else "missed: learned less"


def scores(line: Comparison) -> str:
    """Ours and theirs: losses after equal work, or accuracies at the end of a whole run."""
    rival = line.rival
    if line.least_score is not None:
        theirs = "not measured" if rival.score is None else f"{rival.score:.2%}"
        return f"{line.ours.score:.2%} / {theirs}"
    return "" if rival.our_score is None else f"{number(rival.our_score)} / {number(rival.score)}"


def comparison_row(line: Comparison, with_memory: bool) -> dict[str, str]:
    rival, or_share = line.rival, line.sufficient_share and line.target > 1
    score = "Loss" if line.least_score is None else "Accuracy"
    memory = with_memory and rival.peak_memory and f"{megabytes(line.ours)} / {megabytes(rival)}"
    target = f"{round(line.target, 2):,g}×"
    target += f" or {line.sufficient_share:.0%} of peak" if or_share else ""
    return {
        "Case": case(line),
        "fastnn": amount(line, line.ours),
        "Against": f"{amount(line, rival)}, {rival.name}",
        "Ratio (range)": ratio(line),
        "Of peak": percent(line.share_of_peak(line.ours)),
        f"{score}, ours / theirs": scores(line),
        "Peak MB, ours / theirs": memory or "",
        "Target": target if line.target else "",
        "Result": verdict(line) if line.target else "",
    }


def comparisons_table(results: Results) -> Table:
    """One row for each target. The sweep's rows come worst first."""
    lines = results.comparisons
    if results.section == "sweep":
        lines = sorted(lines, key=lambda line: (list(SWEEP_TARGETS).index(line.group), line.ratio))
    return Table([comparison_row(line, results.section == "training") for line in lines])


def brief_table(results: Results) -> Table:
    """Without the losses and the memory, which the table of libraries also has."""
    rows = comparisons_table(results).rows
    return Table([{k: v for k, v in row.items() if "ours / theirs" not in k} for row in rows])


def libraries_table(results: Results) -> Table:
    """One row for each library in each comparison."""
    return Table(
        [
            {
                "Case": case(line) if entry is line.ours else "",
                "Library": entry.name,
                "Setting": entry.setting,
                "Time": amount(line, entry),
                "Times fastnn's": number(entry.median / line.ours.median),
                "Of peak": percent(line.share_of_peak(entry)),
                "Work done": f"{number(100 * entry.work, 2)}%",
                "Loss": number(entry.score),
                "fastnn's after that work": number(entry.our_score),
                "Peak MB": megabytes(entry),
            }
            for line in results.comparisons
            for entry in [line.ours, *line.rivals]
        ]
    )


def summary_table(summary: Summary) -> Table:
    """The sweep's groups, each beside its targets."""
    rows = []
    for tally in summary.tallies:
        mean, least = SWEEP_TARGETS[tally.call]
        targets = [least and f"none under {least}×", mean and f"mean {mean}×"]
        met = tally.all_met and tally.mean >= (mean or 0) and tally.worst_ratio >= (least or 0)
        rows.append(
            {
                "Call": tally.call,
                "Cases": str(tally.cases),
                "Geometric mean": f"{number(tally.mean)}×",
                "Near the peak": str(len(tally.near_peak)),
                "Slower than a peer": str(tally.slower),
                "Worst": f"{number(tally.worst_ratio)}×: {tally.worst}",
                "Target": ", ".join(filter(None, targets)),
                "Result": ("met" if met else "missed") if least else "",
            }
        )
    return Table(rows)


def near_peak_table(summary: Summary) -> Table:
    return Table(
        [
            {"Call": tally.call, "Near the peak": name, "Of peak": percent(share)}
            for tally in summary.tallies
            for name, share in (tally.near_peak or {"none": None}).items()
        ]
    )


TABLES = {None: comparisons_table, "brief": brief_table, "libraries": libraries_table}
SUMMARY_TABLES = {None: summary_table, "near-peak": near_peak_table}


def fill_markers(page: str, stored: dict[str, Results | Summary]) -> str:
    """Put a table between each `<!-- benchmark: NAME [KIND] -->` and `<!-- end -->`.

    NAME is that of a results file, and KIND a key of `TABLES` or `SUMMARY_TABLES`.
    A marker without results keeps what it holds.
    """

    def fill(match: re.Match[str]) -> str:
        start, name, kind, end = match.groups()
        if name not in stored:
            return match[0]
        source = stored[name]
        tables = SUMMARY_TABLES if isinstance(source, Summary) else TABLES
        caption = source.caption.replace("\n", "<br>")
        return f"{start}{tables[kind](source).markdown()}\n<sub>{caption}</sub>\n{end}"

    return MARKED.sub(fill, page)
