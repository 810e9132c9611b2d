"""Talks to GitHub's API: requests, typed responses, and a commit's files."""
