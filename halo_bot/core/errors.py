class HaloError(Exception):
    """A fault in words for a person: what is wrong, then what to do. It never holds a secret.

    `code` is for programs, and `retryable` says whether the same call may work later.
    """

    def __init__(self, message: str, code: str = "error", *, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable
