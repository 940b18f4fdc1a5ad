"""The failures that users see, each as one line."""


class PeekError(Exception):
    """A plain reason why there is no answer."""


class UnreadableError(PeekError):
    def __init__(self, address: int) -> None:
        super().__init__(f"cannot read memory at {address:#x}")
        self.address = address


class NotLoadedError(PeekError):
    """A runtime is not in the program, so another may have a better reason."""


class DeviceError(PeekError):
    """The values are on a device, which says nothing against the object that holds them."""
