"""The code that every Node.js driver shares."""
