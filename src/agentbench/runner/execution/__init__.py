"""Runs one case of an agent in a sandbox, whatever its adapter."""
