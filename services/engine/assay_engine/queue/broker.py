"""Connections to Redis, and the names of what we keep there."""

from urllib.parse import urlsplit

import celery
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from assay._errors import AssayError

TASK = "assay.grade"
_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 2, "socket_keepalive": True}


def queue_key(service: str) -> str:
    return f"assay.{service}"


def workers_key(service: str) -> str:
    return f"assay:workers:{service}"


def replies_key(gateway: str) -> str:
    return f"assay:replies:{gateway}"


def cancelled_key(chunk: str) -> str:
    return f"assay:cancelled:{chunk}"


def image_key(digest: str) -> str:
    return f"assay:image:{digest}"


def connect(url: str) -> redis.Redis:
    """Make a client that never retries: each caller knows better what a failure means."""
    try:
        if urlsplit(url).scheme in ("redis", "rediss"):
            return redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **_TIMEOUTS)
    except ValueError:
        pass
    raise AssayError("A Redis URL looks like redis://HOST:6379/0, redis://:PASSWORD@HOST or rediss://HOST.")


def check(url: str) -> None:
    """Refuse a wrong password at once. A Redis that is not up yet is waited for."""
    with connect(url) as connection:
        try:
            connection.ping()
        except redis.AuthenticationError:
            raise AssayError("Redis refused the password. Give it in the URL: redis://:PASSWORD@HOST.") from None
        except redis.ResponseError as error:
            raise AssayError(f"Redis refused the connection: {error}") from None
        except redis.RedisError:
            return


def celery_app(url: str) -> celery.Celery:
    """Set Celery up as a transport alone."""
    if url.startswith("rediss:") and "ssl_cert_reqs" not in url:  # Celery would not check the certificate
        url += ("&" if "?" in url else "?") + "ssl_cert_reqs=required"
    app = celery.Celery("assay", set_as_current=False, fixups=[])
    app.conf.update(
        broker_read_url=url,
        broker_write_url=url,
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=0,  # a failed acknowledgement would keep its slot; `worker` paces itself instead
        worker_enable_remote_control=True,  # its connection is what notices that Redis was restarted
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        # Gateways send lost chunks again, so Celery need not write each one back to Redis until it is acknowledged.
        broker_transport_options=_TIMEOUTS | {"max_retries": 0, "ack_emulation": False},
    )
    return app
