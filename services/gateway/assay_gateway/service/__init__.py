"""What HTTP and gRPC share: access, limits, the bounded backlog, metrics, logs, and the server's life."""
