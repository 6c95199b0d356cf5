"""File formats, read into and written from plain arrays."""
