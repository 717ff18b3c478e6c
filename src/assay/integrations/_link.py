"""A reward function's connection to Assay."""

import asyncio
import os
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any

from assay._client import Client
from assay._contract import Result
from assay._errors import AssayError, OutageError
from assay._settings import Config, load_settings
from assay._text import shorten, suggestion
from assay.integrations._no_grade import Watch, with_retries


class Link:
    """Opens on first use, in whichever process it was unpickled: to `url`, else ASSAY_URL, else an embedded engine."""

    def __init__(self, url: str | None, config: Config | None = None) -> None:
        self._url, self._config = url, config
        self._client: Client | None = None
        self._offered: dict[str, bool] | None = None
        self._lock = threading.Lock()
        self.watch = Watch()

    def __reduce__(self) -> tuple[Any, ...]:
        return Link, (self._url, self._config)

    def score(self, tasks: list[Any]) -> list[Result]:
        results = self._opened().score(tasks)
        if self._can_list_graders(results):
            self._list_graders()
        return results

    async def score_with_retries(self, tasks: list[Any]) -> list[Result]:
        client = self._opened()
        results = await with_retries(lambda some: asyncio.wrap_future(client._submit(some)), tasks)
        if self._can_list_graders(results):
            await asyncio.to_thread(self._list_graders)
        return results

    def group_graders(self, names: Iterable[str], advice: str = "") -> list[str]:
        """Those of `names` that need whole groups. An unknown name is a mistake in the set-up, not in one task."""
        if self._offered is None:
            return []
        if unknown := set(names) - self._offered.keys():
            name = min(unknown)
            raise AssayError(f"There is no grader {shorten(name)!r}.{advice}{suggestion(name, self._offered)}")
        return sorted(name for name in set(names) if self._offered[name])

    def _opened(self) -> Client:
        if self._client is None:
            with self._lock:
                url = self._url or load_settings(self._config).url
                self._client = self._client or Client(url, config=self._config)
        return self._client

    def _can_list_graders(self, results: list[Result]) -> bool:
        """Scoring waits out an outage and listing does not, so the list is asked for once a server has answered."""
        return self._offered is None and any(result.status != "error" or result.version for result in results)

    def _list_graders(self) -> None:
        transport = self._opened()._transport
        with self._lock:
            if self._offered is None:
                try:
                    self._offered = {each["name"]: bool(each.get("group")) for each in transport.graders()}
                except OutageError:
                    return  # the next call asks again


def shared_link(url: str | None) -> Link:
    """For hooks that a trainer imports by name, and that so have nowhere else to keep a connection."""
    return _link_to(url or os.environ.get("ASSAY_URL"))


_link_to = cache(Link)
