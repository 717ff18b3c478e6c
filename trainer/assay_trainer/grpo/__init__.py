"""The only code that touches TRL and torch. It overrides private methods, so the `train` extra pins TRL's version."""
