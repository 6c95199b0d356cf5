"""The command `python -m benchmarks tables`: fastnn beside boosted trees, on real tables."""

import importlib.metadata
import json
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
from rich.console import Console

import fastnn
from benchmarks.report import Table, number
from benchmarks.results import describe_machine
from benchmarks.tables_data import NO_TABLES, OTHER_TABLES, main_tables
from benchmarks.tables_libraries import LIBRARIES, measure
from benchmarks.worker import ROOT

RESULTS = ROOT / "benchmarks" / "results" / "tables"
PAGE = ROOT / "docs" / "tables.md"
DEFAULT, FASTEST = "effort 3", "effort 1"
USUAL = ("CatBoost", "LightGBM", FASTEST, DEFAULT)
# Each column's heading, and the figure of one library that it divides by another's.
RATIOS = {
    "Error": ("error", DEFAULT, "CatBoost"),
    "Training time": ("fit", DEFAULT, "CatBoost"),
    "Batch time": ("batch", DEFAULT, "CatBoost"),
    "One row's time": ("row", DEFAULT, "CatBoost"),
    "Effort 1: error / LightGBM's": ("error", FASTEST, "LightGBM"),
    "Effort 1: time / LightGBM's": ("fit", FASTEST, "LightGBM"),
}

Figures = dict[str, dict[str, dict[str, float]]]  # by table, library and name


@click.command()
@click.argument("names", nargs=-1, metavar="[TABLE]...")
@click.option("--other", is_flag=True, help="Take ten tables on which no setting was chosen.")
@click.option("-l", "--library", "libraries", multiple=True, type=click.Choice(list(LIBRARIES)))
@click.option("--results", type=Path, default=RESULTS, metavar="FOLDER")
@click.option("--stored", is_flag=True, help="Show the stored results, and time nothing.")
@click.option("--docs", is_flag=True, help="Write the stored results into the docs.")
def main(names, other, libraries, results, stored, docs) -> None:
    """Train fastnn, CatBoost and LightGBM with their defaults on the given tables, or on all.

    Each fit has its own process and every core or, with OMP_NUM_THREADS=1, one thread, whose CPU
    time is then measured. New figures replace the stored ones.
    """
    group = "other" if other else "main"
    if not stored:
        known = OTHER_TABLES if other else main_tables()
        if not known or set(names) - set(known):
            raise click.UsageError(f"the tables are {', '.join(known)}" if known else NO_TABLES)
        for name in names or known:
            for library in libraries or USUAL:
                run(results / f"{group}.json", name, library)
    console = Console(width=160, markup=False, highlight=False)
    machine, figures = read(results / f"{group}.json")
    console.print(machine, style="dim")
    for table in by_library(figures), by_table(figures):
        if table.rows:
            console.print(table.for_terminal())
    if docs:
        PAGE.write_text(fill_markers(PAGE.read_text("utf-8"), results), "utf-8")


def run(path: Path, table: str, library: str) -> None:
    info = fastnn.build_info()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        new = pool.submit(measure, library, table, info["threads"]).result()
    click.echo(f"{table}, {library}: error {new['error']:.4g} in {new['fit']:.3g} s", err=True)
    cpu = describe_machine(info["instruction_set"], info["threads"]).partition(";")[0]
    peers = (f"{name} {importlib.metadata.version(name)}" for name in USUAL[:2])
    machine = f"{cpu}; {', '.join(peers)}"
    earlier_machine, figures = read(path)
    if earlier_machine != machine:  # a ratio of two machines' times would mean nothing
        figures = {}
    figures.setdefault(table, {})[library] = new
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"machine": machine, "tables": figures}, indent=1) + "\n")


def read(path: Path) -> tuple[str, Figures]:
    stored = json.loads(path.read_text()) if path.exists() else {"machine": "", "tables": {}}
    return stored["machine"], stored["tables"]


def ratios(figures: Figures, figure: str, library: str, peer: str) -> dict[str, float]:
    """For each table on which both have run."""
    return {
        table: found[library][figure] / found[peer][figure]
        for table, found in figures.items()
        if library in found and peer in found
    }


def mean(values: dict[str, float]) -> float | None:
    return statistics.geometric_mean(values.values()) if values else None


def by_table(figures: Figures) -> Table:
    columns = {heading: ratios(figures, *what) for heading, what in RATIOS.items()}

    def row(name: str, rows: str, pick) -> dict[str, str]:
        cells = {h: number(pick(values), 3 if "rror" in h else 2) for h, values in columns.items()}
        return {"Table": name, "Rows": rows} | cells

    rows = [
        row(name, f"{figures[name][DEFAULT]['rows']:,}", lambda values, name=name: values.get(name))
        for name in sorted(columns["Error"], key=columns["Error"].get)
    ]
    return Table(rows and [*rows, row("Geometric mean", "", mean)])


def by_library(figures: Figures) -> Table:
    rows = []
    for library in LIBRARIES:
        if errors := ratios(figures, "error", library, "CatBoost"):
            rows.append(
                {
                    "Model": library if library in USUAL[:2] else f"fastnn, {library}",
                    "Tables": str(len(errors)),
                    "Error": number(mean(errors)),
                    "Training time": number(mean(ratios(figures, "fit", library, "CatBoost")), 2),
                    "Batch time": number(mean(ratios(figures, "batch", library, "CatBoost")), 2),
                }
            )
    return Table(rows)


def fill_markers(page: str, folder: Path) -> str:
    """Put a table between each `<!-- tables: GROUP by table|library -->` and `<!-- end -->`."""

    def fill(match: re.Match[str]) -> str:
        start, group, kind, end = match.groups()
        machine, figures = read(folder / f"{group}.json")
        table = by_table(figures) if kind == "table" else by_library(figures)
        return (
            f"{start}{table.markdown()}\n<sub>{machine}.</sub>\n{end}" if table.rows else match[0]
        )

    return re.sub(r"(<!-- tables: (\w+) by (\w+) -->\n).*?(<!-- end -->)", fill, page, flags=re.S)
