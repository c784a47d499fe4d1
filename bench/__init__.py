"""Benchmarks, which make/bench.mk runs from the repository root."""
