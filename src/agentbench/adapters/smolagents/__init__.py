"""The `smolagents` adapter."""
