"""The `langgraph` adapter."""
