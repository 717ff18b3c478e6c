"""Binds the port and runs the app until a signal ends it."""

import socket
import sys
from contextlib import closing

import uvicorn

from assay._errors import AssayError
from assay._settings import Settings
from assay_gateway.engine import Engine
from assay_gateway.http.app import create_app
from assay_gateway.http.guard import is_loopback

DRAIN_S = 60
"""How long requests under way may take to finish after SIGTERM."""
_BACKLOG = 4096
_KEEP_ALIVE_S = 75  # longer than clients and load balancers keep theirs, so that we never close first


def serve(settings: Settings) -> None:
    if not (settings.api_key or settings.allow_no_key or is_loopback(settings.host)):
        raise AssayError(
            f"Listening on {settings.host} with no key would let anyone on the network use this machine. "
            "Set ASSAY_API_KEY, or pass --allow-no-key if the network is trusted."
        )
    with closing(Engine(settings)) as engine, _listen(settings.host, settings.port) as listener:
        config = uvicorn.Config(
            create_app(engine, settings),
            log_level="warning",
            access_log=False,
            ws="none",
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=DRAIN_S,
        )
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        print(f"Assay is listening on http://{host}:{listener.getsockname()[1]} (API docs at /docs)", file=sys.stderr)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise AssayError(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
    # asyncio sets this only on sockets it made itself; without it every reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
