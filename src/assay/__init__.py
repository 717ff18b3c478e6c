"""Rewards for reinforcement learning on language models."""
