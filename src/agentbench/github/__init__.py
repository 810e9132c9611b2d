"""The GitHub Action: one module per event, and the only place that knows GitHub."""
