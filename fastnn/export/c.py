"""Export to C."""

import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fastnn._utils.atomic import atomic_path
from fastnn.export.c_interface import Interface, add_interface
from fastnn.export.c_layers import add_network
from fastnn.export.c_source import Source, c_type, for_each, identifier
from fastnn.export.checks import check_exportable
from fastnn.export.input_scaling import scaling_terms
from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.scaling import Scaling

# So many make a gigabyte of source.
MAX_WEIGHTS = 2**26
# A thread's whole stack, on Windows.
MAX_STACK_BYTES = 2**20


def export_c(
    model: MLP | FrozenMLP, path: str | os.PathLike[str], *, name: str | None = None
) -> str:
    """Write `model` as one C99 file, atomically, with its scaling and its labels.

    The file allocates nothing and needs only libm. ``pump.c`` defines
    ``void pump_forward(const float *inputs, float *outputs)``, which is `model.forward` for one
    row, and for a classifier ``pump_predict`` and ``pump_labels``. Its top declares them all.

    Parameters
    ----------
    model : MLP or FrozenMLP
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
    check_exportable(model)
    if name is None:
        name = identifier(Path(path).stem)
    elif name != identifier(name):
        raise ValueError(f"name must be fit for C, as {identifier(name)!r} is, not {name!r}")
    if sum(fan_in * fan_out for fan_in, fan_out in pairwise(model.sizes)) > MAX_WEIGHTS:
        raise ValueError(f"cannot export the model: a C file holds at most {MAX_WEIGHTS:,} weights")
    source = Source(name, model.dtype)
    summary = _add_model(source, model)
    if source.stack_bytes > MAX_STACK_BYTES:
        raise ValueError(
            f"cannot export the model: its layers are so wide that C would need "
            f"{source.stack_bytes:,} bytes of stack, and the limit is {MAX_STACK_BYTES:,}"
        )
    with atomic_path(path) as temporary, temporary.open("w", encoding="ascii") as file:
        file.writelines(source.pieces(summary))
    return name


def _add_model(source: Source, model: MLP | FrozenMLP) -> str:
    """Add all of the model, and return a sentence about it."""
    scalings = model.input_scaling, model.target_scaling
    is_wide = any(scaling and scaling.needs_float64 for scaling in scalings)
    unscaled = np.dtype(np.float64) if is_wide else model.dtype
    network, n_inputs = add_network(source, model, "layers"), model.sizes[0]
    if model.input_scaling is None and unscaled == model.dtype:
        body = [f"{network}(inputs, logits);"]
    else:
        scaled = _scaled(source, model.input_scaling or Scaling(), unscaled)
        body = [
            source.local("scaled", model.dtype, n_inputs),
            for_each(n_inputs, f"scaled[i] = ($real)({scaled})"),
            f"{network}(scaled, logits);",
        ]
    source.function(f"void ${{p}}logits(const {c_type(unscaled)} *inputs, $real *logits)", body)
    add_interface(source, Interface(n_inputs, model.columns, model._head, unscaled))
    precision = model.precision if isinstance(model, FrozenMLP) else model.dtype.name
    sizes = "-".join(map(str, model.sizes))
    return f"A {sizes} network with {precision} weights and {model.output} outputs."


def _scaled(source: Source, scaling: Scaling, dtype: np.dtype[Any]) -> str:
    """An expression for input i as the network takes it."""
    terms, value = scaling_terms(scaling, dtype), "inputs[i]"
    for name, term in ("offset", terms.offset), ("remainder", terms.remainder):
        if term.any():
            value += f" - {source.element(f'input_{name}', term)}"
    factor = source.element("input_factor", terms.factor)
    product = f"({value}) * {factor}"
    # An ignored column may hold anything, and 0 times NaN is not 0.
    return product if terms.factor.all() else f"{factor} == 0 ? 0 : {product}"
