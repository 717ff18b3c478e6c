import ast
import re

from assay._settings import Settings
from assay_engine.registry import Registry
from helpers import ROOT


def test_the_engine_holds_no_graders_or_services_name():
    registry = Registry(Settings())
    names = {*registry, *registry.services, *registry.tools}
    found = []
    for path in (ROOT / "services" / "engine").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and node.value in names:
                found.append((path.name, node.value))
        found += [(path.name, name) for name in re.findall(r"\b(?:sandbox|verifier|rm)\b", path.read_text())]
    assert len(names) > 15
    assert found == []
