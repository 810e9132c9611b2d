"""Turns other tools' messages into steps."""
