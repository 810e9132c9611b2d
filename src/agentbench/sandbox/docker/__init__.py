"""The docker runtime: agents in hardened containers, reached through the Docker API alone."""
