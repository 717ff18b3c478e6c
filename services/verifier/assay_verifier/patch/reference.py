"""A patch task's reference."""

from msgspec import Struct

from assay.grading import InvalidTaskError
from assay.grading.references import structured


class Reference(Struct, forbid_unknown_fields=True):
    files: dict[str, str] | None = None
    patch: str | None = None
    patched: dict[str, str] | None = None


def read_reference(given: Reference | str) -> Reference:
    """Read an object, its JSON text, or a bare diff."""
    if isinstance(given, str) and not given.lstrip().startswith("{"):
        return Reference(patch=given)
    reference = structured(given, Reference)
    if (reference.patch is None) == (reference.patched is None):
        raise InvalidTaskError("The reference needs `patch` or `patched`, and not both.")
    if reference.patched is not None and reference.files is None:
        raise InvalidTaskError("`patched` needs `files`, the texts before the change.")
    return reference
