"""Tells chance from change, by asking a model again under the new settings and the old."""
