"""Runs in the agent's interpreter, so it imports only the standard library."""
