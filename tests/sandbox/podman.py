"""A real container engine for the docker back end: Podman's socket, with an image made from Debian's packages."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from helpers import wait_until

IMAGE = "localhost/assay-test:bookworm"
# crun refuses hybrid cgroups, and the default limits may be above the host's own.
_CONFIGURATION = """
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
"""


@contextmanager
def podman_socket():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "containers.conf").write_text(_CONFIGURATION)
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
                yield address
            finally:
                service.terminate()
