"""Tables as people have them, in files or data frames, read into typed Polars columns.

Importing this loads Polars, so the rest of fastnn does it only when a table is read.
"""

from fastnn.sheets.sheet import Sheet
from fastnn.sheets.sources import open_sheet, read_like

__all__ = ["Sheet", "open_sheet", "read_like"]
