"""Turns other tools' messages and spans into steps."""
