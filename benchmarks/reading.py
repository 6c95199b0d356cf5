"""Times `fastnn.data.load` beside `polars.read_csv` on generated CSV files.

python -m benchmarks.reading [ROWS]
"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastnn import data


def tables(rows: int) -> dict[str, tuple[pl.DataFrame, dict[str, Any]]]:
    """Each file's content, and the options with which Polars writes and reads it."""
    random = np.random.default_rng(0)
    numbers = pl.DataFrame(random.normal(size=(rows, 9)).round(4))
    label = pl.Series("label", random.choice(["cat", "dog", "bird"], rows))
    mixed = numbers[:, :6].with_columns(
        column_0=pl.when(pl.col("column_0") > -2).then("column_0"),
        town="town " + pl.Series(random.integers(0, 500, rows)).cast(pl.String),
        day=pl.Series(random.integers(18_000, 19_000, rows)).cast(pl.Date),
        wet=random.random(rows) < 0.5,
        label=label,
    )
    return {
        "Numbers and a label": (numbers.with_columns(label), {}),
        "With text, dates, booleans and gaps": (mixed, {}),
        "The same, with decimal commas": (mixed, {"separator": ";", "decimal_comma": True}),
    }


def main(rows: int = 2_000_000) -> None:
    print("| File | Polars | fastnn | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (frame, options) in tables(rows).items():
            frame.write_csv(path, **options)
            readers = partial(pl.read_csv, try_parse_dates=True, **options), data.load
            times = [
                [timeit.timeit(partial(read, path), number=1) for read in readers] for _ in range(7)
            ]
            theirs, ours = np.median(times, axis=0)
            print(f"| {name} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
