"""Models of tables: columns as they come, learnt embeddings and an ensemble of networks."""

from fastnn.tables.model import TableModel
from fastnn.tables.training import fit

__all__ = ["TableModel", "fit"]
