"""IFEval's instructions (Zhou et al. 2023), checked in linear time, with no download and no randomness."""
