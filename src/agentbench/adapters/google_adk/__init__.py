"""The `google-adk` adapter."""
