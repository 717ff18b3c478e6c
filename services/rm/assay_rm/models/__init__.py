"""A `Model` adds limits, retries and a cache to a back end: `remote` servers or a `local` one."""

from assay_rm.models.failures import TooLongError
from assay_rm.models.model import Model
from assay_rm.models.registry import Models, configured_models

__all__ = ["Model", "Models", "TooLongError", "configured_models"]
