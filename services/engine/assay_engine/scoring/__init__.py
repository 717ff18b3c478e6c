"""The one engine behind every way in: validate, dispatch, compose."""

from assay_engine.scoring.engine import Engine

__all__ = ["Engine"]
