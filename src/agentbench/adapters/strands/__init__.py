"""The `strands` adapter."""
