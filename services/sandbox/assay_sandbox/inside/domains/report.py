import json
from typing import Any


def report(**fields: Any) -> None:
    with open(3, "w", encoding="ascii", closefd=False) as reply:
        reply.write(json.dumps(fields))
