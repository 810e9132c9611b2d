"""The `mastra` adapter."""
