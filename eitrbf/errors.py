"""The error that users can put right."""


class InputError(ValueError):
    """A setting, array or file is unusable. The command line prints the message with no traceback."""


class MissingExtraError(InputError):
    """An optional library is not installed."""
