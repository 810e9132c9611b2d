"""The cassette format, request matching and the cause of a miss."""
