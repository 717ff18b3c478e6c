"""Our exceptions, one for each party that can be at fault."""


class AssayError(Exception):
    """The call as a whole cannot work: a wrong setting, a refused key, a closed client."""


class InvalidTaskError(AssayError):
    """The task is at fault. Its responses get the status `invalid_task`."""


class OutageError(AssayError):
    """We are at fault, or something we depend on is. The response gets the status `error`."""


def missing_extra(extra: str, purpose: str) -> str:
    return f"{purpose} needs the `{extra}` extra: run `pip install '.[{extra}]'` in Assay's folder."
