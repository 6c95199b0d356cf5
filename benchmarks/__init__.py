"""fastnn timed beside its peers: see `python -m benchmarks --help`."""
