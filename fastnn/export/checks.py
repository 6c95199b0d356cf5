"""What every exporter asks of a model."""

from collections.abc import Sequence

from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.tables import TableModel


def checked_networks(model: object) -> Sequence[MLP | FrozenMLP]:
    """The networks in `model`, if it can be exported."""
    if not isinstance(model, MLP | FrozenMLP | TableModel):
        hint = ": pass its `mlp_`" if hasattr(type(model), "mlp_") else ""
        hint = ": pass its `model_`" if hasattr(model, "model_") else hint
        raise TypeError(
            f"only a model of fastnn can be exported, not a {type(model).__name__}{hint}"
        )
    networks = model.members if isinstance(model, TableModel) else [model]
    for network in networks:
        if isinstance(network, MLP):
            network._require_finite("export")
    return networks
