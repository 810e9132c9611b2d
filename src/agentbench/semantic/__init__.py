"""The entailment model and the judge."""
