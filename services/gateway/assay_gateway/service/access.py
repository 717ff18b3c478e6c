"""The API key, and what counts as this machine."""

import base64
import hmac
import ipaddress
from functools import lru_cache

KEY_NEEDED = "Send the API key as a Bearer token, or as the password of Basic authentication."


def is_authorised(authorization: bytes, key: str | None) -> bool:
    """Whether an Authorization header holds the key, or none is needed."""
    return not key or hmac.compare_digest(_offered_key(authorization), key.encode())


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _offered_key(authorization: bytes) -> bytes:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    if scheme.lower() != b"basic":
        return b""
    try:
        _, _, password = base64.b64decode(credentials).partition(b":")
    except ValueError:
        return b""
    return password
