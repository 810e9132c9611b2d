"""The tables of agent.toml."""
