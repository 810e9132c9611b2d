"""One module per event. Each has `handle(job)`, which returns the step's exit code."""
