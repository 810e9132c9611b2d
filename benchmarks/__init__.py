"""Benchmarks: each figure is measured beside its reference, in one run."""
