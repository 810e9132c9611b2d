"""What the Action posts: the pull request's comment and the commit status."""
