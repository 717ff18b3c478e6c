"""Reward functions for TRL, verl and slime. No module here imports a trainer. See docs/trainers.md."""
