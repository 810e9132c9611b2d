"""Expectations and budgets: one module each, listed in `table`."""
