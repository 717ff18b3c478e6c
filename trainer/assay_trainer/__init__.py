"""`assay train`: reinforcement learning on TRL, with rewards from Assay."""
