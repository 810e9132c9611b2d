"""Works out an agent's manifest from its source, which is read and never run."""
