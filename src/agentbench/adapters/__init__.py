"""How each kind of agent is found, started and asked."""
