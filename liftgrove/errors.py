"""Errors that are the caller's to fix."""


class InputError(Exception):
    """The data or the request cannot be used. `detail` names the cause and the fix."""

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(code, detail, field)
        self.code = code
        self.detail = detail
        self.field = field

    def __str__(self) -> str:
        return self.detail


class LimitError(InputError):
    """The input is past a documented limit."""
