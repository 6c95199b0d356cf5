"""File formats, read into and written from plain records and arrays."""
