"""Run the service, over HTTP and gRPC."""

import argparse

from assay._settings import Settings, load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", metavar="H", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="P", type=int, help="the port (default: 8000; 0 takes a free one)")
    parser.add_argument("--grpc-port", metavar="P", type=int, help="also serve gRPC, on this port")
    parser.add_argument("--redis", metavar="URL", help="send the work through this Redis to `assay worker` processes")
    parser.add_argument("--services", metavar="S,...", help="offer only these services' graders (default: all)")
    parser.add_argument("--workers", metavar="N", type=int, help="responses graded at once (default: the usable cores)")
    parser.add_argument("--tls-cert", metavar="FILE", help="serve both protocols over TLS, with this PEM certificate")
    parser.add_argument("--tls-key", metavar="FILE", help="the certificate's key")
    parser.add_argument(
        "--allow-no-key", action="store_true", default=None, help="answer other machines although no API key is set"
    )


def run(arguments: argparse.Namespace) -> int:
    from assay_gateway.server import serve  # FastAPI takes longer to import than `assay score` may to start

    flags = {name: value for name, value in vars(arguments).items() if name in Settings.__struct_fields__}
    serve(load_settings(arguments.config, **flags))
    return 0
