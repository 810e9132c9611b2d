"""The Docker engine that tests use."""
