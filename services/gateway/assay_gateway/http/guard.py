"""Decides who may call, before any route runs or any body is read."""

import base64
import hmac
import ipaddress

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from assay._settings import Settings

OPEN_PATHS = frozenset({"/healthz", "/v1/ping"})
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Assay"'}  # a browser opening /docs then asks for the key


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._key = (settings.api_key or "").encode()
        self._local_only = not self._key and not settings.allow_no_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] == "http" and scope["path"] not in OPEN_PATHS
        refusal = self._refusal(dict(scope["headers"])) if guarded else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: dict[bytes, bytes]) -> Response | None:
        if self._key and not hmac.compare_digest(_offered_key(headers.get(b"authorization", b"")), self._key):
            detail = "Send the API key as a Bearer token, or as the password of Basic authentication."
            return JSONResponse({"detail": detail}, 401, _CHALLENGE)
        # Browsers name the calling page in Origin. A key is no defence: they resend Basic passwords unasked.
        host = headers.get(b"host", b"localhost").lower()
        if (origin := headers.get(b"origin")) is not None and origin.lower().partition(b"://")[2] != host:
            return JSONResponse({"detail": "Requests from other sites' pages are refused."}, 403)
        # A page can also point its own name at 127.0.0.1, and is then its own origin.
        if self._local_only and not is_loopback(_without_port(host.decode("latin-1"))):
            detail = "With no API key, this server answers only to localhost or a loopback address."
            return JSONResponse({"detail": detail}, 403)
        return None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _offered_key(authorization: bytes) -> bytes:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == b"basic" else b""
    except ValueError:
        return b""
