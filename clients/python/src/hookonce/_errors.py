from .api import Code


class HookonceError(Exception):
    """A request that Hookonce refused, or that got no answer from it.

    code is the API's. It is "unavailable" if no answer came, or one that was not Hookonce's.
    status is the HTTP status, or 0 if there was no answer.
    """

    def __init__(self, message: str, code: Code = "unavailable", status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


class TaskError(Exception):
    """A worker's handler raises this to say how its task is retried. Any other error is retried as the step says.

    permanent makes the run dead at once, and retry_after is in seconds.
    """

    def __init__(self, message: str, *, permanent: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.retry_after = retry_after
