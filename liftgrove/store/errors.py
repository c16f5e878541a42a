"""Ways in which stored things cannot be had."""

from liftgrove.errors import InputError


class NotFoundError(InputError):
    def __init__(self, detail: str) -> None:
        super().__init__("not_found", detail)


class GoneError(InputError):
    """It existed, and was erased on request."""


class ConflictError(InputError):
    """The request is sound, but the thing's present state rules it out."""


class BusyError(InputError):
    """The same request may succeed later."""


class StoreError(Exception):
    """The store failed. `detail` is fit to show to a caller."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


def corrupt_blob() -> StoreError:
    detail = "Stored data failed its checksum. Restore it from a backup, or make it again."
    return StoreError("corrupt_blob", detail)
