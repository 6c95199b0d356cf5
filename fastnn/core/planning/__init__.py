"""What is decided and allocated once per call, before any row is run."""
