"""Grading on this machine, in supervised worker processes or, for graders that ask models, in an event loop.

One thread per pool (`supervisor`) sends chunks of responses to workers (`process` is its handle on one, `worker`
what runs inside). A worker notes which response it is on in a page of shared memory, so that chunks can be large
while blame stays exact: when a worker hangs or dies, the page names the one response at fault, and the rest of its
chunk goes to another worker. Work may be done twice; the first outcome wins.
"""

from assay_engine.lanes.pools import Pools

__all__ = ["Pools"]
