"""What a report says (`review.py` and `sections/`), and the formats that lay it out."""
