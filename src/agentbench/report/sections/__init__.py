"""The sections of a review, in its words. `review.py` puts them in order."""
