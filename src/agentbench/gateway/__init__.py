"""The HTTP server between agents and their providers."""
