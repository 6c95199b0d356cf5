"""What the commands say of examples that are left out, or cannot be got right."""

from typing import Any

from numpy.typing import NDArray

from fastnn.cli import terminal
from fastnn.data import Dataset
from fastnn.data.targets import unknown_labels


def check_labels(test: Dataset, labels: NDArray[Any]) -> None:
    if unknown := unknown_labels(test.y, labels):
        terminal.note(f"warning: labels the model never saw count as mistakes: {unknown[:10]}")


def note_copies(count: int) -> None:
    if count:
        terminal.note(f"Test rows that are copies of training rows are not scored: {count:,}")


def note_unlabelled(*datasets: Dataset | None) -> None:
    if count := sum(dataset.n_unlabelled for dataset in datasets if dataset):
        terminal.note(f"Rows without a target are left out: {count:,}")
