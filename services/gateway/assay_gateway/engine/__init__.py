"""The one engine behind every way in: validate, dispatch, compose."""

from assay_gateway.engine.engine import Engine

__all__ = ["Engine"]
