"""The `python` adapter, and the code that every Python driver shares."""
