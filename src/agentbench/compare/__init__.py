"""Aligns two traces and lists their differences."""
