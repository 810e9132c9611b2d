"""Runs a check inside the Action's step."""
