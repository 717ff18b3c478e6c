"""A `Model` adds limits, retries and a cache to a back end: `remote` servers or a `local` one."""

from assay_rm.models.failures import FilteredError, TooLongError, UnfitError
from assay_rm.models.model import Model
from assay_rm.models.registry import Models, configured_models

__all__ = ["FilteredError", "Model", "Models", "TooLongError", "UnfitError", "configured_models"]
