"""What is kept of a sweep, whose raw results are too large to track."""

import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.results import Comparison, Results

SUFFIX = ".summary.json"


@dataclass
class Tally:
    """The sweep's cases of one call: training or prediction."""

    call: str
    cases: int
    # Geometric, of the ratios as measured.
    mean: float
    slower: int
    worst: str
    worst_ratio: float
    all_met: bool
    # The share of the peak, by case.
    near_peak: dict[str, float]

    @classmethod
    def of(cls, lines: list[Comparison]) -> "Tally":
        worst = min(lines, key=lambda line: line.ratio)
        return cls(
            call=worst.group,
            cases=len(lines),
            mean=statistics.geometric_mean(line.ratio for line in lines),
            slower=sum(line.ratio < 1 for line in lines),
            worst=worst.name,
            worst_ratio=worst.ratio,
            all_met=all(line.met for line in lines),
            near_peak={c.name: c.share_of_peak(c.ours) for c in lines if c.near_peak},
        )


@dataclass
class Summary:
    """`caption` holds the sweep's machine, date, peak and seed."""

    caption: str
    tallies: list[Tally]

    @classmethod
    def of(cls, results: Results) -> "Summary":
        lines = results.comparisons
        calls = dict.fromkeys(line.group for line in lines)
        tallies = [Tally.of([line for line in lines if line.group == call]) for call in calls]
        return cls(results.caption, tallies)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Summary":
        stored = json.loads(path.read_text())
        return cls(stored["caption"], [Tally(**tally) for tally in stored["tallies"]])
