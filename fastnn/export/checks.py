"""What every exporter asks of a model."""

from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP


def check_exportable(model: object) -> None:
    if not isinstance(model, MLP | FrozenMLP):
        hint = ": pass its `mlp_`" if hasattr(type(model), "mlp_") else ""
        raise TypeError(f"only a fastnn.MLP can be exported, not a {type(model).__name__}{hint}")
    if isinstance(model, MLP):
        model._require_finite("export")
