"""From files to training, validation and test sets."""

from fastnn.data.dataset import Data, DataError, Dataset
from fastnn.data.held_out import held_out_rows
from fastnn.data.named import fetch
from fastnn.data.pictures import read_picture
from fastnn.data.sources import from_arrays, load, load_for
from fastnn.data.splitting import Splits, split

__all__ = [
    "Data",
    "DataError",
    "Dataset",
    "Splits",
    "fetch",
    "from_arrays",
    "held_out_rows",
    "load",
    "load_for",
    "read_picture",
    "split",
]
