"""Schedules cases and turns each into a verdict."""
