"""Snapshot tests for AI agents."""
