"""Turns a Result or a Trace into terminal text, Markdown, HTML or JUnit."""
