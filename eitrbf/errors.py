"""The error that users can put right."""


class InputError(ValueError):
    """A setting, array or file is unusable. The command line prints the message with no traceback."""


class StoreError(InputError):
    """The store of runs cannot be reached or refuses this user, so that no further run can be logged either."""


class MissingExtraError(InputError):
    """An optional library is not installed."""
