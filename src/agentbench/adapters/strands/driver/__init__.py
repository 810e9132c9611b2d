"""Runs in the agent's interpreter, with only the standard library and Strands."""
