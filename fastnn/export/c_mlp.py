"""An MLP in C, from raw inputs to outputs."""

from typing import Any

import numpy as np

from fastnn.export.c_interface import Interface, add_interface
from fastnn.export.c_layers import add_network
from fastnn.export.c_source import Source, c_type, for_each
from fastnn.export.input_scaling import scaling_terms
from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.scaling import Scaling


def add_mlp(source: Source, model: MLP | FrozenMLP) -> str:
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
