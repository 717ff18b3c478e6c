"""The gRPC service, defined in proto/assay/v1."""
