"""The class that predicts from a table's raw rows."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import one_of, thread_limit
from fastnn._utils.pickling import own_attributes, public, unversioned, versioned
from fastnn.core.kernels import FUNCTIONS
from fastnn.formats import model_file
from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.history import History
from fastnn.mlp.scaling import Scaling
from fastnn.tables import storage
from fastnn.tables._predict import Ensemble
from fastnn.tables.cells import are_places, as_table
from fastnn.tables.columns import CellError, kind_of
from fastnn.tables.encoding import Encoding


@public("fastnn")
class TableModel:
    """An ensemble of networks, with the encoding of the table that it was trained on.

    `fastnn.train` makes one, and `fastnn.load` opens one. Many threads may predict with it at once.

    Attributes
    ----------
    labels : array or None
        The classes, in the order of `predict_proba`'s columns; None for regression.
    target_names : tuple of str
        Empty if the targets had no names.
    members : tuple of MLP or FrozenMLP
        Each reads the columns' vectors from an embedding of its own. Their logits are averaged.
    history : History or None
        One entry per round of training, with the loss and score on held-out rows. It is not saved.
    notes : dict
        Anything that JSON can hold, saved with the model.
    """

    def __init__(
        self,
        encoding: Encoding,
        members: Sequence[MLP | FrozenMLP],
        embeddings: Sequence[NDArray[np.float32]],
        labels: NDArray[Any] | None,
        target_scaling: Scaling | None,
    ) -> None:
        self._encoding, self._members, self._embeddings = encoding, members, embeddings
        self._labels, self._target_scaling = labels, target_scaling
        networks = [member._network for member in members]
        self._ensemble = Ensemble(encoding.layout, networks, embeddings)
        self._readers = tuple(
            (column.name, column.kind, column.codes, column.value) for column in encoding.columns
        )
        self._comma_readers = tuple(
            (*reader[:-1], partial(reader[-1], decimal_comma=True)) for reader in self._readers
        )
        self.target_names: tuple[str, ...] = ()
        self.history: History | None = None
        self.notes: dict[str, Any] = {}

    @property
    def task(self) -> str:
        return "regression" if self._labels is None else "classification"

    @property
    def labels(self) -> NDArray[Any] | None:
        return self._labels

    @property
    def members(self) -> tuple[MLP | FrozenMLP, ...]:
        return tuple(self._members)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that prediction needs."""
        return tuple(column.name for column in self._encoding.columns)

    @property
    def kinds(self) -> dict[str, str]:
        """For each of `columns`: number, boolean, category, datetime, time or duration."""
        return {column.name: column.kind for column in self._encoding.columns}

    @property
    def left_out(self) -> dict[str, str]:
        """Why each other column is not used, such as "identifier", "constant" or "ignored"."""
        return dict(self._encoding.left_out)

    @property
    def _known_words(self) -> list[str]:
        """Every column's categories, and the classes."""
        words = [word for column in self._encoding.columns for word in column.categories]
        return words if self._labels is None else [*words, *map(str, self._labels)]

    @property
    def n_threads(self) -> int | None:
        """The most threads to use, or None for as many as the machine allows at each call."""
        return self._ensemble.threads.limit

    @n_threads.setter
    def n_threads(self, value: int | None) -> None:
        self._ensemble.threads.limit = thread_limit(value)

    def predict(self, X: Any) -> Any:
        """A label or a value for each row, or a row of values for several targets.

        `X` is a file or any table that training takes, and columns are matched by name. For one
        row, given as a vector or a mapping from name to cell, the result is that row's alone.
        """
        logits = self._run(X, "identity")
        if self._labels is not None:
            return self._labels[logits.argmax(axis=-1)]
        assert self._target_scaling is not None
        values = self._target_scaling.undo(logits)
        return values.T[0] if values.shape[-1] == 1 else values

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """For each row, the probability of each of `labels`."""
        if self._labels is None:
            raise ValueError("a regression gives no probabilities: use predict")
        return self._run(X, "softmax")

    def _run(self, X: Any, function: str) -> NDArray[np.float32]:
        if type(X) is dict:
            readers = (
                self._comma_readers if self.notes.get("decimal_mark") == "," else self._readers
            )
            try:
                return self._ensemble.run_row(X, readers, FUNCTIONS[function])
            except (KeyError, ValueError, OverflowError):
                pass  # it holds whole columns, or the general path will say what is wrong
        row = _as_one_row(X)
        outputs = self._ensemble.run_columns(self._values(X if row is None else [row]), function)
        return outputs if row is None else outputs[0]

    def _values(self, X: Any) -> list[NDArray[np.float64]]:
        day_first, mark = self.notes.get("day_first"), self.notes.get("decimal_mark")
        if not isinstance(X, str | os.PathLike):
            table = as_table(X)
            try:
                return self._encoding.values(table, mark == ",")
            except CellError:  # it may be text such as "1,5" or "NA", which files hold too
                if not table.is_named:
                    raise
        from fastnn.sheets import read_like

        frame = read_like(
            X,
            self.kinds,
            day_first if isinstance(day_first, bool) else None,
            mark if mark in (".", ",") else None,
            targets=self.target_names,
            unnamed=self._encoding.names if are_places(self._encoding.names) else (),
            known=self._known_words,
        )
        return self._encoding.values(as_table(frame))

    def freeze(self, precision: str = "float32") -> "TableModel":
        """A copy whose members cannot change, with their weights in float32 or bfloat16."""
        one_of("for a table's model, precision", precision, ("float32", "bfloat16"))
        members = [m.freeze(precision) for m in self._members if isinstance(m, MLP)]
        if not members and getattr(self._members[0], "precision", None) != precision:
            raise ValueError("the model is already frozen, in another precision")
        frozen = TableModel(
            self._encoding,
            members or self._members,
            self._embeddings,
            self._labels,
            self._target_scaling,
        )
        vars(frozen).update(copy.deepcopy(own_attributes(self)))
        frozen.n_threads = self.n_threads
        return frozen

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, atomically, for `fastnn.load`."""
        record = self._record()
        storage.check_finite(record)
        model_file.write(path, record)

    def _record(self) -> model_file.ModelRecord:
        parts = storage.Parts(
            self._encoding, self._members, self._embeddings, self._labels, self._target_scaling
        )
        return storage.to_record(parts, self.target_names, self.notes)

    def _restore(self, record: model_file.ModelRecord) -> None:
        TableModel.__init__(self, *storage.from_record(record))
        self.target_names = tuple(record.description["target_names"])
        self.notes = record.description["notes"]

    def __getstate__(self) -> dict[str, Any]:
        attributes = own_attributes(self) | {"n_threads": self.n_threads}
        return versioned({"record": tuple(self._record()), "attributes": attributes})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state)
        self._restore(model_file.ModelRecord(*state["record"]))
        for name, value in state["attributes"].items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return (
            f"<TableModel: {self.task} from {len(self.columns)} columns, by "
            f"{len(self._members)} networks of {list(self._members[0].sizes)}>"
        )


def _as_one_row(X: Any) -> dict[Any, Any] | list[Any] | None:
    """X as a dict or a list of cells, unless it is a whole table."""
    if isinstance(X, Mapping):
        return dict(X) if _has_a_cell(X.values()) else None
    if isinstance(X, list | tuple):
        return list(X) if _has_a_cell(X[:1]) else None
    if getattr(X, "ndim", 2) == 1:
        return dict(X) if hasattr(X, "keys") else list(X)
    return None


def _has_a_cell(values: Iterable[Any]) -> bool:
    return any(value is None or kind_of(value) for value in values)
