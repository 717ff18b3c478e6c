"""Runs untrusted programs. Graders use only what is exported here.

A back end starts a warden (see `assay_sandbox.inside`) behind its walls; everything after that is shared.
"""

from assay_sandbox.jail.jail import Jail
from assay_sandbox.jail.program import Call, Limits, Program, Run
from assay_sandbox.jail.selection import open_jail
from assay_sandbox.jail.toolchain import Toolchain

__all__ = ["Call", "Jail", "Limits", "Program", "Run", "Toolchain", "open_jail"]
