"""Evaluations that run from the repository root, as `python -m benchmarks.NAME`."""
