"""The `pydantic-ai` adapter."""
