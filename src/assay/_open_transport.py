"""Chooses the transport that a client scores through."""

from assay._errors import AssayError
from assay._settings import Settings
from assay._transport import Transport


def open_transport(url: str | None, settings: Settings) -> Transport:
    """Connect to the server at `url` or, without one, start an embedded engine."""
    # Each import is slow, and a client needs only one of them.
    if url is not None:
        from assay._remote.transport import RemoteTransport

        return RemoteTransport(url, settings)

    from importlib.metadata import entry_points

    for entry in entry_points(group="assay.engine", name="embedded"):
        engine: Transport = entry.load()(settings)
        return engine
    raise AssayError("The embedded engine is not registered. Install the project: run `pip install .` in its folder.")
