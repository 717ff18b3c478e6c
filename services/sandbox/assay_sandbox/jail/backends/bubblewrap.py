"""Namespaces of its own for each warden, on top of Landlock and seccomp."""

import os

from assay_sandbox.jail import backends
from assay_sandbox.jail.toolchain import (
    Toolchain,
    find_program,
    hidden_paths,
    package_paths,
    python_executable,
    readable_paths,
)

_NOBODY = "65534"


class Bubblewrap:
    name = "bubblewrap"
    uses_host_tools = True

    def start(self, toolchain: Toolchain) -> backends.Started:
        bwrap = find_program("bwrap", "apt-get install bubblewrap")
        python, readable = python_executable(), readable_paths(toolchain)
        packages = {
            f"{backends.MOUNTED_PACKAGES}/{top}": path for top, path in package_paths(toolchain.packages).items()
        }
        # A toolchain that is installed under /tmp has to be mounted there, which leaves it read-only.
        shared = [
            folder for folder in ("/tmp", "/dev/shm") if not any(each.startswith(folder + "/") for each in readable)
        ]
        writable = [backends.WORKING_FOLDER, *shared]

        walls = [str(bwrap), "--unshare-all", "--unshare-user", "--uid", _NOBODY, "--gid", _NOBODY, "--cap-drop", "ALL"]
        walls += ["--hostname", "sandbox", "--as-pid-1", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        for folder in writable:
            walls += ["--size", str(backends.SCRATCH_MB * 2**20), "--tmpfs", folder]
        for path in readable:
            walls += ["--symlink", os.path.realpath(path), path] if os.path.islink(path) else ["--ro-bind", path, path]
        for path in hidden_paths(readable):
            if any(path.startswith(each + "/") for each in readable):
                walls += ["--tmpfs", path, "--remount-ro", path]
        for inner, outer in (packages | {backends.MOUNTED_CODE: backends.WARDEN_CODE}).items():
            walls += ["--ro-bind", outer, inner]
        walls += ["--remount-ro", "/dev", "--remount-ro", "/"]

        setup = {
            "confined": True,
            "isolated": True,
            "readable": [*readable, backends.MOUNTED_PACKAGES],
            "hidden": [],
            "writable": writable,
            "packages": backends.importable({os.path.basename(path): path for path in packages}),
        }
        return backends.spawn(
            lambda address: walls + backends.warden_command(python, backends.MOUNTED_CODE, address),
            backends.program_environment(backends.WORKING_FOLDER, backends.bin_folders(toolchain, python)),
            setup,
        )
