"""The `crewai` adapter."""
