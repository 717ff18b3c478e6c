"""JSON, read and written as the engine does it. Each function raises ValueError."""

from assay._json import dumps as to_json
from assay._json import loads as from_json
from assay._json import strict_loads as strict_json

__all__ = ["from_json", "strict_json", "to_json"]
