"""The `acp` adapter."""
