"""Verdicts, the Result, the report folder and the bless plan."""
