"""The Action: one module per event, and the only package that knows GitHub."""
