"""Run the HTTP service."""

import argparse

from assay._settings import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", metavar="H", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="P", type=int, help="the port (default: 8000; 0 takes a free one)")
    parser.add_argument("--services", metavar="S,...", help="offer only these services' graders (default: all)")
    parser.add_argument("--workers", metavar="N", type=int, help="responses graded at once (default: the usable cores)")
    parser.add_argument(
        "--allow-no-key", action="store_true", default=None, help="answer other machines although no API key is set"
    )


def run(arguments: argparse.Namespace) -> int:
    from assay_gateway.http.server import serve  # FastAPI takes longer to import than `assay score` may to start

    flags = {name: getattr(arguments, name) for name in ("host", "port", "services", "workers", "allow_no_key")}
    serve(load_settings(arguments.config, **flags))
    return 0
