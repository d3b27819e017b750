"""The error that users see."""


class InputError(ValueError):
    """A file, frame or setting cannot be used. The message names the cause and, if known, the fix.

    Commands print it without a traceback; nodes log it and carry on.
    """
