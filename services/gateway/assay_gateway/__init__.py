"""Serving the engine over HTTP and gRPC, with jobs."""
