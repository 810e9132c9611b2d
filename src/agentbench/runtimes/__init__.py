"""Runs one case of an agent, in a process or a container."""
