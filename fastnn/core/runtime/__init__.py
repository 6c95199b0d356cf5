"""Threads: how many to use, how they run a task together, and how they divide a product."""
