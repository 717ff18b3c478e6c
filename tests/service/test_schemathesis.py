import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.heavy
def test_no_generated_request_gets_a_5xx(either, tmp_path):
    either.score({"grader": "code", "response": "", "reference": {"test_code": "assert 1"}})
    checks = "not_a_server_error,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{either.url}/openapi.json", "--checks", checks]
    options = ["--seed", "1", "--max-examples", "40", "--request-timeout", "60", "--suppress-health-check", "all"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout
