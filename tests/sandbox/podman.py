"""A real container engine for the docker back end: Podman's socket, with an image made from Debian's packages."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from helpers import wait_until

IMAGE = "localhost/assay-test:bookworm"
# crun refuses hybrid cgroups, and the default limits may be above the host's own.
_CONFIGURATION = """
[engine]
runtime = "RUNTIME"
cgroup_manager = "cgroupfs"
[engine.runtimes]
runsc = ["FOLDER/runsc"]
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
"""
_GVISOR = '#!/bin/sh\nexec runsc --host-uds=open --ignore-cgroups --network=none "$@"\n'


@contextmanager
def podman_socket(runtime):
    """Podman lets no client choose a runtime, so each has a service of its own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "containers.conf").write_text(_CONFIGURATION.replace("FOLDER", folder).replace("RUNTIME", runtime))
        Path(folder, "runsc").write_text(_GVISOR)
        Path(folder, "runsc").chmod(0o755)
        variables = os.environ | {"CONTAINERS_CONF": f"{folder}/containers.conf"}
        if subprocess.run(["podman", "image", "exists", IMAGE], env=variables, check=False).returncode:
            script = "debootstrap --variant=minbase --include=python3,python3-numpy bookworm root; "
            script += f"tar -C root -c . | podman import - {IMAGE}"
            subprocess.run(
                ["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=variables, check=True, timeout=1200
            )
        address = f"unix://{folder}/socket"
        with subprocess.Popen(["podman", "system", "service", "--time=1800", address], env=variables) as service:
            try:
                wait_until(Path(folder, "socket").exists)
                with patch.dict(os.environ, DOCKER_HOST=address):
                    yield address
            finally:
                service.terminate()
