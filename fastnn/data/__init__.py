"""From files to training, validation and test sets."""

from fastnn.data.dataset import Data, DataError, Dataset, from_arrays
from fastnn.data.named import fetch
from fastnn.data.pictures import read_picture
from fastnn.data.sources import load, load_for
from fastnn.data.splitting import Splits, held_out_rows, split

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
