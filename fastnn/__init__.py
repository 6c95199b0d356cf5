"""Train and run dense neural networks on a CPU, fast."""
