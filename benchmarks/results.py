"""Raw timings, what follows from them, and their storage as one JSON file a section."""

import importlib.metadata
import json
import platform
import re
import statistics
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

PACKAGES = ("numpy", "jax", "torch", "scikit-learn", "onnxruntime", "openvino")
# Two libraries shuffle differently, so their losses after the same work differ a little.
LOSS_TOLERANCE, LOSS_FLOOR = 1.25, 0.01


@dataclass
class Entry:
    """One library's samples, one a round: seconds per unit of work, or bytes."""

    name: str
    samples: list[float]
    setting: str = ""
    score: float | None = None
    peak_memory: int | None = None
    # A slow peer does a share of the work; `our_score` is fastnn's loss after that same share.
    work: float = 1.0
    our_score: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


@dataclass
class Comparison:
    """fastnn against the best of its rivals, which it should beat by a factor of `target`."""

    name: str
    ours: Entry
    rivals: list[Entry]
    target: float
    unit: str = "µs"
    operations: int | None = None
    peak: float | None = None
    # The operands' type, whose peak that is. Empty for the workload's dtype.
    precision: str = ""
    # This share of the peak also meets the target, as long as no rival is faster.
    sufficient_share: float | None = None
    least_score: float | None = None
    group: str = ""
    # Of the run that measured this line, as `peak` is. The date includes the time of day.
    machine: str = ""
    date: str = ""

    @property
    def rival(self) -> Entry:
        return min(self.rivals, key=lambda entry: entry.median)

    @property
    def ratio(self) -> float:
        return self.rival.median / self.ours.median

    @property
    def spread(self) -> tuple[float, float]:
        """The lowest and highest ratio within a round."""
        ratios = [a / b for a, b in zip(self.rival.samples, self.ours.samples, strict=True)]
        return min(ratios), max(ratios)

    def share_of_peak(self, entry: Entry) -> float | None:
        return self.operations / entry.median / self.peak if self.operations else None

    @property
    def near_peak(self) -> bool:
        share = self.sufficient_share
        return share is not None and self.ratio >= 1 and self.share_of_peak(self.ours) >= share

    @property
    def learned(self) -> bool:
        """Whether fastnn reached the required accuracy, or the rival's loss after equal work."""
        if self.least_score is not None:
            return self.ours.score >= self.least_score
        rival = self.rival
        return rival.our_score is None or (
            rival.our_score <= LOSS_TOLERANCE * rival.score + LOSS_FLOOR
        )

    @property
    def met(self) -> bool:
        return self.learned and (self.ratio >= self.target or self.near_peak)


def processor_name() -> str:
    with suppress(OSError, TypeError):
        return re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return platform.processor() or platform.machine()


def describe_machine(instruction_set: str, threads: int, cpu: str | None = None) -> str:
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{package} {importlib.metadata.version(package)}")
    team = f"{threads} thread{'s' * (threads > 1)}"
    return f"{cpu or processor_name()}, {team}, {instruction_set}; {', '.join(versions)}"


def describe_run(lines: list[Comparison], seed: int | None) -> str:
    """Where and when `lines`, which are all of one run, were measured."""
    facts = [lines[0].machine, lines[0].date.partition("T")[0]]
    peaks: dict[str, float] = {}
    for line in lines:
        if line.peak:
            lower = line.precision in ("bfloat16", "int8")
            unit = f"Gop/s in {line.precision}" if lower else "GFLOP/s"
            peaks[unit] = max(line.peak, peaks.get(unit, 0))
    facts += [f"peak {peak / 1e9:.0f} {unit}" for unit, peak in peaks.items()]
    facts.append(seed is not None and f"seed {seed}")
    return "; ".join(filter(None, facts)) + "."


@dataclass
class Results:
    """One section's comparisons."""

    section: str
    seed: int | None = None
    comparisons: list[Comparison] = field(default_factory=list)

    @property
    def caption(self) -> str:
        """The run behind these results or, if they mix several, a line for each with its rows."""
        runs: dict[tuple[str, str], list[Comparison]] = {}
        for line in self.comparisons:
            runs.setdefault((line.machine, line.date), []).append(line)
        if len(runs) == 1:
            return describe_run(self.comparisons, self.seed)
        captions = []
        for lines in runs.values():
            names = "; ".join(dict.fromkeys(line.name for line in lines))
            captions.append(f"For {names} — {describe_run(lines, self.seed)}")
        return "\n".join(captions)

    def updated_with(self, newer: "Results") -> "Results":
        """These results with the lines that were timed again replaced, and the others untouched."""
        lines = {(c.group, c.name): c for c in self.comparisons + newer.comparisons}
        return Results(newer.section, newer.seed, list(lines.values()))

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Results":
        stored = json.loads(path.read_text())
        for line in stored["comparisons"]:
            line["ours"] = Entry(**line["ours"])
            line["rivals"] = [Entry(**entry) for entry in line["rivals"]]
        return cls(**stored | {"comparisons": [Comparison(**c) for c in stored["comparisons"]]})
