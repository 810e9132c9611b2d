"""The `openai-agents` adapter."""
