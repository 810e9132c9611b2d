"""Where an agent runs: in a process, or in a container."""
