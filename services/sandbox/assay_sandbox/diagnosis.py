"""What `assay doctor` says of jails and toolchains."""

from collections.abc import Iterator
from contextlib import closing

import msgspec

from assay.grading import OutageError, Settings
from assay.grading.services import Finding
from assay_sandbox import languages
from assay_sandbox.jail import Jail, selection


def diagnose(settings: Settings) -> Iterator[Finding]:
    chosen = None
    for backend in selection.candidates(settings):
        with closing(Jail(backend)) as jail:
            reason = selection.self_test(jail)
        if reason:
            yield Finding("absent", f"jail {backend.name}", reason)
        elif chosen:
            yield Finding("ok", f"jail {backend.name}", f"It works, but {chosen} is stronger.")
        else:
            chosen = backend.name
            why = (
                "the setting `sandbox` names it"
                if settings.sandbox != "auto"
                else "the strongest to pass the self-test"
            )
            warning = " Programs run UNJAILED." if chosen == "none" else ""
            yield Finding("ok", f"jail {chosen}", f"In use: {why}.{warning}")
    if chosen:
        yield from _languages(msgspec.structs.replace(settings, sandbox=chosen))


def _languages(settings: Settings) -> Iterator[Finding]:
    for kind in languages.LANGUAGES:
        try:
            languages.named(kind.name, settings).verify()
        except OutageError as error:
            yield Finding("absent", f"language {kind.name}", " ".join(str(error).split()))
        else:
            yield Finding("ok", f"language {kind.name}", "It runs a program.")
