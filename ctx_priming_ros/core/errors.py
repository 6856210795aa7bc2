"""The errors whose message is meant for the user."""


class PrimingError(ValueError):
    """Bad input. The message names the cause."""


class RulesError(PrimingError):
    """A rules file, or the network that it names, cannot be used."""


class FrameError(PrimingError):
    """An image or a likelihood map cannot be used."""


class DataError(PrimingError):
    """Labels, photos or a bag cannot be used."""


class OutputError(PrimingError):
    """A file cannot be written, or is not the package's to replace."""
