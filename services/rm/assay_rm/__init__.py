"""The service that asks models: judges, rubrics and reward models."""
