"""The public part of an exported C file, built on its private function `logits`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnn.export.c_layers import activate
from fastnn.export.c_source import Source, c_type, for_each
from fastnn.mlp.head import Head

_LARGEST = """
static int ${p}class_of(const $real *logits) {
    int best = 0;
    for (int i = 0; i < ${P}OUTPUTS; i++) {
        if (!isfinite(logits[i])) return -1;
        if (logits[i] > logits[best]) best = i;
    }
    return best;
}
"""
_SIGN = """
static int ${p}class_of(const $real *logits) {
    return isfinite(logits[0]) ? logits[0] > 0 : -1;
}
"""


@dataclass(frozen=True)
class Interface:
    """What a model takes and gives. `unscaled` is the dtype that those values need."""

    n_inputs: int
    columns: Sequence[str] | None
    head: Head
    unscaled: np.dtype[Any]


def add_interface(source: Source, interface: Interface) -> None:
    _add_names(source, interface)
    # Callers can count on the functions on floats, whatever the model.
    _add_functions(source, interface, np.dtype(np.float32))
    if interface.unscaled != np.float32:
        _add_functions(source, interface, interface.unscaled)


def _add_names(source: Source, interface: Interface) -> None:
    head = interface.head
    counts = {"INPUTS": interface.n_inputs, "OUTPUTS": head.width}
    if interface.head.picks_a_class:
        counts["CLASSES"] = head.n_classes
    source.declare("Sizes", *(f"#define ${{P}}{name} {count}" for name, count in counts.items()))
    if interface.columns:
        source.strings("columns", interface.columns, "The inputs' names, in UTF-8")
    if head.columns:
        source.strings("targets", head.columns, "The outputs' names, in UTF-8")
    if interface.head.picks_a_class:
        labels = range(head.n_classes) if head.labels is None else head.labels
        source.strings("labels", [str(label) for label in labels], "The classes' names, in UTF-8")


def _add_functions(source: Source, interface: Interface, dtype: np.dtype[Any]) -> None:
    head, element = interface.head, c_type(dtype)
    suffix = "" if dtype == np.float32 else "_double"
    advice = "" if dtype == interface.unscaled else " Prefer the _double form: floats lose digits."
    stack_before = source.stack_bytes
    start = _logits(source, interface, dtype)
    if suffix:  # the functions on floats have the same arrays, and one more
        source.stack_bytes = stack_before
    output = _unscaled(source, head, interface.unscaled)
    source.function(
        f"void ${{p}}forward{suffix}(const {element} *inputs, {element} *outputs)",
        [
            *start,
            *activate(source, head.output, "values", head.width),
            for_each(head.width, f"outputs[i] = ({element})({output})"),
        ],
        f"From one row of raw inputs to its outputs.{advice}",
    )
    if interface.head.picks_a_class:
        source.define(_SIGN if head.width == 1 else _LARGEST)
        source.function(
            f"int ${{p}}predict{suffix}(const {element} *inputs)",
            [*start, "return ${p}class_of(values);"],
            f"The row's place in ${{p}}labels, or -1 if the result is not finite.{advice}",
        )


def _logits(source: Source, interface: Interface, dtype: np.dtype[Any]) -> list[str]:
    """The statements that put the logits in `values`."""
    values = source.local("values", source.dtype, interface.head.width)
    if dtype == interface.unscaled:
        return [values, "${p}logits(inputs, values);"]
    return [
        values,
        source.local("doubles", interface.unscaled, interface.n_inputs),
        for_each(interface.n_inputs, "doubles[i] = (double)inputs[i]"),
        "${p}logits(doubles, values);",
    ]


def _unscaled(source: Source, head: Head, dtype: np.dtype[Any]) -> str:
    """An expression for output i in the target's units."""
    if head.scaling is None or head.classifies:
        return "values[i]"
    factor = source.element("target_scale", head.scaling.spread.astype(dtype))
    offset = source.element("target_offset", head.scaling.offset.astype(dtype))
    return f"({c_type(dtype)})values[i] * {factor} + {offset}"
