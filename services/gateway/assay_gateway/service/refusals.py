"""Why a whole request is turned away. Each protocol has its own code for each of these."""

RETRY_AFTER_S = 1


class RefusalError(Exception):
    http_status = 500
    grpc_status = "INTERNAL"


class MalformedError(RefusalError):
    http_status, grpc_status = 422, "INVALID_ARGUMENT"


class TooLargeError(RefusalError):
    http_status, grpc_status = 413, "RESOURCE_EXHAUSTED"


class BusyError(RefusalError):
    http_status, grpc_status = 429, "RESOURCE_EXHAUSTED"


class UnavailableError(RefusalError):
    http_status, grpc_status = 503, "UNAVAILABLE"


class NotFoundError(RefusalError):
    http_status, grpc_status = 404, "NOT_FOUND"
