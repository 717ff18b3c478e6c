"""Scoring on a server: `transport` splits and retries, over the `wire` that the URL names."""
