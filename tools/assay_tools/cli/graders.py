"""List the graders, or show one's options."""

import argparse
import json
from contextlib import closing
from typing import Any

from assay import AssayError
from assay._open_transport import open_transport
from assay._settings import load_settings
from assay._text import suggestion
from assay_tools.cli.terminal import table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the grader to show")
    parser.add_argument("--url", metavar="U", help="ask this Assay server")
    parser.add_argument("--json", action="store_true", help="print everything, schemas included, as JSON")


def run(arguments: argparse.Namespace) -> int:
    settings = load_settings(arguments.config, url=arguments.url)
    with closing(open_transport(settings.url, settings)) as transport:
        graders = {grader["name"]: grader for grader in transport.graders()}
    if arguments.name and arguments.name not in graders:
        raise AssayError(f"There is no grader {arguments.name!r}.{suggestion(arguments.name, graders)}")
    if arguments.json:
        print(json.dumps(graders[arguments.name] if arguments.name else {"graders": list(graders.values())}, indent=2))
    elif arguments.name:
        print(_page(graders[arguments.name]))
    else:
        columns = ("name", "service", "version", "description")
        rows = [[grader[column] or "-" for column in columns] for grader in graders.values()]
        print(table([columns, *rows]))
    return 0


def _page(grader: dict[str, Any]) -> str:
    options = [
        [name, json.dumps(schema.get("default")), schema.get("description", "")]
        for name, schema in grader["options"].get("properties", {}).items()
    ]
    parts = [f"{grader['name']}: {grader['description']}", table([["option", "default", "meaning"], *options])]
    if grader["example"]:
        parts.append(f"Example:\n{json.dumps(grader['example'])}")
    return "\n\n".join(parts)
