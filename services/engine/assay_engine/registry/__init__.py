"""Finds graders and plug-ins, loads them, and reads what they declare."""

from assay_engine.registry.registry import Registry, offered_services

__all__ = ["Registry", "offered_services"]
