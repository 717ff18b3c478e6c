"""The transport to an Assay server: it splits large batches, retries, and never invents a reward."""

import random
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx
import msgspec

from assay import _json
from assay._contract import Result
from assay._errors import AssayError, InvalidTaskError, OutageError
from assay._settings import Settings
from assay._text import shorten
from assay._transport import encode_fields, task_fields, ungraded

# Well inside a server's default limits. A server with lower ones gets halves until it accepts.
TASKS_PER_REQUEST = 2048
BYTES_PER_REQUEST = 8 * 2**20
CONNECTIONS = 64
RETRY_WAITS_S = (0.2, 0.5, 1.0, 2.0, 4.0)
LONGEST_RETRY_AFTER_S = 30.0
_TIMEOUT = httpx.Timeout(600.0, connect=5.0, pool=None)
_RETRIED_STATUSES = {408, 429, 500, 502, 503, 504}


@dataclass(slots=True)
class _Encoded:
    task: Any
    position: int
    body: bytes


class HttpTransport:
    def __init__(self, url: str, settings: Settings) -> None:
        try:
            base = httpx.URL(url)
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise AssayError("A server's URL looks like http://HOST:PORT or https://HOST.")
        key = base.password or settings.api_key
        self._url = base.copy_with(username=None, password=None)  # it appears in feedback
        headers = {b"content-type": b"application/json"}
        if key:
            headers[b"authorization"] = b"Bearer " + key.encode()
        limits = httpx.Limits(max_connections=CONNECTIONS, max_keepalive_connections=CONNECTIONS)
        self._http = httpx.Client(base_url=self._url, headers=headers, timeout=_TIMEOUT, limits=limits)
        self._slots = threading.Semaphore(CONNECTIONS)
        self._closed = threading.Event()

    def submit(self, tasks: Sequence[Any], first: int = 0) -> Future[list[Result]]:
        future: Future[list[Result]] = Future()
        # A daemon, so that an unanswered request cannot keep the program from exiting.
        threading.Thread(target=self._fulfil, args=(tasks, first, future), name="assay-http", daemon=True).start()
        return future

    def graders(self) -> list[dict[str, Any]]:
        try:
            return list(_json.loads(self._request("GET", "/v1/graders").content)["graders"])
        except (ValueError, KeyError, TypeError):
            raise AssayError(f"{self._url} does not answer like an Assay server.") from None

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def _fulfil(self, tasks: Sequence[Any], first: int, future: Future[list[Result]]) -> None:
        with self._slots, suppress(InvalidStateError):  # the caller may cancel at any moment
            try:
                future.set_result(self._score(tasks, first, future))
            except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
                future.set_exception(error)

    def _score(self, tasks: Sequence[Any], first: int, future: Future[list[Result]]) -> list[Result]:
        results: list[Result] = []
        outage = None
        for request in _requests(tasks, first, results):
            if future.cancelled():
                break
            try:
                if outage is None:
                    results += self._post(request)
                    continue
            except OutageError as error:
                outage = str(error)  # the later requests would only wait through the same retries
            results += [result for each in request for result in ungraded(each.task, each.position, "error", outage)]
        results.sort(key=lambda result: result.task)
        return results

    def _post(self, request: list[_Encoded]) -> list[Result]:
        try:
            reply = self._request("POST", "/v1/score", b'{"tasks":[%b]}' % b",".join(each.body for each in request))
        except InvalidTaskError as error:
            if len(request) == 1:
                return ungraded(request[0].task, request[0].position, "invalid_task", str(error))
            half = len(request) // 2
            return self._post(request[:half]) + self._post(request[half:])
        try:
            results = msgspec.convert(_json.loads(reply.content)["results"], list[Result])
        except (ValueError, KeyError, TypeError, msgspec.ValidationError):
            results = []
        if {result.task for result in results} != set(range(len(request))):
            raise OutageError(f"The reply from {self._url} does not hold a result for every task.")
        for result in results:
            result.task = request[result.task].position
        return results

    def _request(self, method: str, path: str, body: bytes | None = None) -> httpx.Response:
        for wait in (*RETRY_WAITS_S, None):
            if self._closed.is_set():
                raise OutageError("The client was closed before this response was graded.")
            try:
                reply = self._http.request(method, path, content=body)
            except httpx.ReadTimeout:
                raise OutageError(f"{self._url} gave no answer within {_TIMEOUT.read:.0f} s.") from None
            except httpx.RequestError as error:
                problem, asked = str(error) or type(error).__name__, ""
            else:
                if reply.status_code not in _RETRIED_STATUSES:
                    return self._accepted(reply)
                problem, asked = f"HTTP {reply.status_code}", reply.headers.get("retry-after", "")
            if wait is not None:
                least = min(int(asked), LONGEST_RETRY_AFTER_S) if asked.isdecimal() else 0
                self._closed.wait(max(least, wait * random.uniform(0.5, 1)))
        raise OutageError(f"{self._url} failed {len(RETRY_WAITS_S) + 1} times in a row: {problem}.")

    def _accepted(self, reply: httpx.Response) -> httpx.Response:
        if reply.status_code == httpx.codes.OK:
            return reply
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            raise AssayError(f"{self._url} refused the API key (HTTP 401). Set ASSAY_API_KEY or pass api_key.")
        try:
            detail = str(_json.loads(reply.content)["detail"])
        except (ValueError, KeyError, TypeError):
            detail = reply.reason_phrase
        refusal = InvalidTaskError if reply.status_code in (413, 422) else AssayError
        raise refusal(f"{self._url} answered HTTP {reply.status_code}: {shorten(detail, 400)}")


def _requests(tasks: Sequence[Any], first: int, refused: list[Result]) -> Iterator[list[_Encoded]]:
    """Pack tasks into requests. One that cannot be sent has its results added to `refused` instead."""
    request: list[_Encoded] = []
    size = 0
    for position, task in enumerate(tasks, first):
        try:
            body = _encode(task, position)
        except InvalidTaskError as error:
            refused += ungraded(task, position, "invalid_task", str(error))
            continue
        if request and (len(request) == TASKS_PER_REQUEST or size + len(body) > BYTES_PER_REQUEST):
            yield request
            request, size = [], 0
        request.append(_Encoded(task, position, body))
        size += len(body)
    if request:
        yield request


def _encode(task: Any, position: int) -> bytes:
    fields = task_fields(task)
    # The server knows only a task's position in its own request.
    return encode_fields(fields if fields.get("id") is not None else {**fields, "id": position})
