"""The trace format and its redaction."""
