"""Export to C."""

import os
from itertools import pairwise
from pathlib import Path

from fastnn._utils.atomic import atomic_path
from fastnn.export.c_mlp import add_mlp
from fastnn.export.c_source import Source, identifier
from fastnn.export.c_table import add_table_model
from fastnn.export.checks import checked_networks
from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.tables import TableModel

# So many make a gigabyte of source.
MAX_WEIGHTS = 2**26
# A thread's whole stack, on Windows.
MAX_STACK_BYTES = 2**20


def export_c(
    model: MLP | FrozenMLP | TableModel, path: str | os.PathLike[str], *, name: str | None = None
) -> str:
    """Write `model` as one C99 file, atomically, with its scaling or encoding and its labels.

    The file allocates nothing and needs only libm. ``pump.c`` defines
    ``void pump_forward(const float *inputs, float *outputs)``, which is `model.forward` for one
    row, and for a classifier ``pump_predict`` and ``pump_labels``. Its top declares them all.

    Parameters
    ----------
    model : MLP, FrozenMLP or TableModel
        A frozen model's weights stay in int8 or bfloat16.
    path : str or path-like
    name : str, optional
        What the names in the file start with. By default the file's own name, made fit for C.

    Returns
    -------
    str
        That name.

    Raises
    ------
    ValueError
        If the model has more than 2²⁶ weights, or would need more than 1 MiB of stack.
    """
    networks = checked_networks(model)
    if name is None:
        name = identifier(Path(path).stem)
    elif name != identifier(name):
        raise ValueError(f"name must be fit for C, as {identifier(name)!r} is, not {name!r}")
    if sum(m * n for network in networks for m, n in pairwise(network.sizes)) > MAX_WEIGHTS:
        raise ValueError(f"cannot export the model: a C file holds at most {MAX_WEIGHTS:,} weights")
    source = Source(name, networks[0].dtype)
    if isinstance(model, TableModel):
        summary = add_table_model(source, model)
    else:
        summary = add_mlp(source, model)
    if source.stack_bytes > MAX_STACK_BYTES:
        raise ValueError(
            f"cannot export the model: its layers are so wide that C would need "
            f"{source.stack_bytes:,} bytes of stack, and the limit is {MAX_STACK_BYTES:,}"
        )
    with atomic_path(path) as temporary, temporary.open("w", encoding="ascii") as file:
        file.writelines(source.pieces(summary))
    return name
