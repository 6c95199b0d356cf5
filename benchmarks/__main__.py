"""The command `python -m benchmarks`."""

import datetime
import os
import secrets
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import click
from rich.console import Console

import fastnn
from benchmarks import report, tables, workloads
from benchmarks.arena import PEERS, Arena, runs_here
from benchmarks.peak import Peak
from benchmarks.recipes import RECIPES
from benchmarks.results import Comparison, Results, describe_machine
from benchmarks.sections import SECTIONS
from benchmarks.summary import SUFFIX, Summary
from benchmarks.worker import ROOT, WorkerError
from benchmarks.workloads import SPECIAL_WORKLOADS, WORKLOADS, Workload

RESULTS = ROOT / "benchmarks" / "results"
PAGES = (ROOT / "docs" / "performance.md", ROOT / "benchmarks" / "README.md", ROOT / "README.md")
CHART = ROOT / "docs" / "performance.svg"
CUSTOM_SECTIONS = ("training", "forward", "row")
SETTINGS = ("activation", "optimizer", "output", "dtype")
ALL_BUT_SWEEP = tuple(name for name in SECTIONS if name != "sweep")
CUSTOM_SECONDS = 1.0
NAMED = WORKLOADS | SPECIAL_WORKLOADS | RECIPES
NO_INSTRUCTION = "the processor, or FASTNN_ISA, allows no instruction for it"
POSITIVE = click.IntRange(1)

console = Console(width=None if sys.stdout.isatty() else 200, markup=False, highlight=False)


def parse_sizes(text: str) -> tuple[int, ...]:
    sizes = tuple(int(size) for size in text.replace("-", ",").split(","))
    if len(sizes) < 2 or min(sizes) < 1:
        raise ValueError("give at least two positive sizes, such as 784,100,10")
    return sizes


@click.command(epilog=f"Sections: {', '.join(SECTIONS)}. See also: tables --help.")
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)), metavar="[SECTION]...")
@click.option("-w", "--workload", "names", multiple=True, type=click.Choice(list(NAMED)))
@click.option("-p", "--peer", "peers", multiple=True, type=click.Choice(list(PEERS)))
@click.option("-r", "--rounds", type=POSITIVE, help="Default: 5, and 3 in the sweep.")
@click.option("--sizes", type=parse_sizes, metavar="N,N,...", help="Time your own network.")
@click.option("--batch-size", type=POSITIVE, default=128, show_default=True, help="For --sizes.")
@click.option("--activation", type=click.Choice(workloads.ACTIVATIONS))
@click.option("--optimizer", type=click.Choice(workloads.OPTIMIZERS))
@click.option("--output", type=click.Choice(list(workloads.LOSS_OF_OUTPUT)))
@click.option("--dtype", type=click.Choice(workloads.DTYPES))
@click.option("--shapes", type=POSITIVE, default=30, show_default=True, help="In the sweep.")
@click.option("--seed", type=click.IntRange(0), help="Of the sweep. Default: a fresh one.")
@click.option("--eager", is_flag=True, help="Leave out torch.compile, which is slow to start.")
@click.option("--libraries", is_flag=True, help="Also show every library's figures.")
@click.option("--results", type=Path, metavar="FOLDER", help="Default: benchmarks/results.")
@click.option("--processor", metavar="NAME", help="For captions. Default: what the system says.")
@click.option("--stored", is_flag=True, help="Show the stored results, and time nothing.")
@click.option("--docs", is_flag=True, help="Write the stored results and the chart into the docs.")
def main(**values) -> None:
    """Time fastnn beside its peers: the given sections, or all but the sweep.

    Each library runs in its own process, in alternating rounds. Results are stored, a file a
    section; a run that leaves out peers or changes the workloads is stored only with --results.
    With FASTNN_ISA set, fastnn and the peak use that instruction set, and the files' names end
    in it. With avx2, the peers are held to it too, all but ONNX Runtime.
    """
    run = Run(SimpleNamespace(**values))
    default = CUSTOM_SECTIONS if run.options.sizes or run.settings else ALL_BUT_SWEEP
    for name in run.options.sections or default:
        results = run.stored(name) if run.options.stored else run.measure(name)
        if results and results.comparisons:
            show(results, run.options.libraries)
        if name == "sweep" and (summary := run.summary(results)):
            print_tables("The sweep in summary", summary.caption, [report.summary_table(summary)])
    if run.options.docs:
        write_docs(run.folder)
    sys.exit(run.failed)


class Run:
    """One use of the command: its options, and what its sections share."""

    def __init__(self, options: SimpleNamespace) -> None:
        self.options = options
        self.settings = {key: getattr(options, key) for key in SETTINGS if getattr(options, key)}
        self.folder = options.results or RESULTS
        info = fastnn.build_info()
        self.instruction_set, self.threads = info["instruction_set"], info["threads"]
        self.peak = Peak(self.instruction_set, self.threads)
        self.machine = describe_machine(self.instruction_set, self.threads, options.processor)
        self.date = datetime.datetime.now().isoformat(timespec="seconds")
        self.failed = False

    def path(self, section: str) -> Path:
        suffix = f"-{self.instruction_set}" if os.environ.get("FASTNN_ISA") else ""
        return self.folder / f"{section}{suffix}.json"

    def stored(self, section: str) -> Results | None:
        return Results.load(self.path(section)) if self.path(section).exists() else None

    def summary(self, sweep: Results | None) -> Summary | None:
        """Of the sweep just timed, or the stored one: the raw sweep may be missing or older."""
        if not self.options.stored:
            return Summary.of(sweep) if sweep.comparisons else None
        path = self.path("sweep").with_suffix(SUFFIX)
        return Summary.load(path) if path.exists() else None

    def store(self, results: Results) -> None:
        options = self.options
        standard = not (options.peers or options.sizes or options.eager or self.settings)
        if results.comparisons and (standard or options.results):
            partial = (options.names or options.sizes) and results.section != "sweep"
            if partial and (earlier := self.stored(results.section)):
                results = earlier.updated_with(results)
            path = self.path(results.section)
            results.save(path)
            if results.section == "sweep":
                Summary.of(results).save(path.with_suffix(SUFFIX))

    def choose_workloads(self, results: Results) -> list[Workload]:
        options, section = self.options, SECTIONS[results.section]
        sweeps = results.section == "sweep"
        if not section.any_shape and (options.sizes or (self.settings and not sweeps)):
            raise click.UsageError(f"the section {results.section} chooses its own networks")
        if sweeps:
            results.seed = secrets.randbelow(10**6) if options.seed is None else options.seed
            chosen = workloads.draw_shapes(options.shapes, results.seed)
        elif options.sizes:
            chosen = [workloads.custom(options.sizes, options.batch_size, CUSTOM_SECONDS)]
        else:
            chosen = [NAMED[n] for n in section.workloads if n in (options.names or NAMED)]
        return list(dict.fromkeys(replace(workload, **self.settings) for workload in chosen))

    def measure(self, section: str) -> Results:
        options, sweeps = self.options, section == "sweep"
        results = Results(section)
        for precision in SECTIONS[section].precisions:
            if not runs_here(precision):
                click.echo(f"{section}: skipped {precision}: {NO_INSTRUCTION}", err=True)
        rounds = options.rounds or (3 if sweeps else 5)
        compile = not (options.eager or sweeps)
        with Arena(options.peers or PEERS, rounds, self.threads, sweeps, compile) as arena:
            measured = [
                (workload, line)
                for workload in self.choose_workloads(results)
                for line in self.compare(arena, section, workload)
            ]
        for workload, line in measured:
            line.peak = line.operations and self.peak.best[line.precision or workload.dtype]
            line.machine, line.date = self.machine, self.date
            results.comparisons.append(line)
        self.store(results)
        return results

    def compare(self, arena: Arena, section: str, workload: Workload) -> Iterator[Comparison]:
        """A workload's comparisons. If a library fails, say so and let the run go on."""
        if workload.mnist and not workloads.has_mnist():
            click.echo(f"{section}: skipped {workload.name}: {workloads.NO_MNIST}", err=True)
            return
        try:
            for line in SECTIONS[section].measure(arena, workload):
                if line.operations:
                    self.peak.measure(line.precision or workload.dtype)
                if line.rivals:
                    click.echo(f"{section}: {report.case(line)}: {report.ratio(line)}", err=True)
                    yield line
        except WorkerError as error:
            click.echo(error, err=True)
            self.failed = True


def show(results: Results, libraries: bool) -> None:
    tables = [report.comparisons_table(results)]
    if libraries:
        tables.append(report.libraries_table(results))
    print_tables(SECTIONS[results.section].title, results.caption, tables)


def print_tables(title: str, caption: str, tables: list[report.Table]) -> None:
    console.print(f"\n{title}", style="bold")
    console.print(caption, style="dim")
    for table in tables:
        console.print(table.for_terminal())


def write_docs(folder: Path) -> None:
    from benchmarks.chart import draw_chart

    stored = {
        path.stem: (Summary if path.name.endswith(SUFFIX) else Results).load(path)
        for path in folder.glob("*.json")
    }
    for page in filter(Path.exists, PAGES):
        page.write_text(report.fill_markers(page.read_text("utf-8"), stored), "utf-8")
    if "training" in stored:
        draw_chart(stored["training"], CHART)


if __name__ == "__main__":
    if sys.argv[1:2] == ["tables"]:
        tables.main(sys.argv[2:], prog_name="python -m benchmarks tables")
    main(prog_name="python -m benchmarks")
