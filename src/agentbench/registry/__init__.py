"""Reads registry.toml, agent.toml, cases.toml and bench.json."""
