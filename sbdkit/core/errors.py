"""What sbdkit raises and warns about. Every message is one line that a user can act on."""

import os
import warnings


class SbdkitError(Exception):
    """A failure that is no bug in sbdkit. The command line prints it and exits with 1."""


class UsageError(SbdkitError, ValueError):
    """A wrong argument or option. The command line prints it and exits with 2."""


class InputError(SbdkitError):
    """A file that cannot be used, and why."""

    def __init__(self, path: str | os.PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path = os.fspath(path)
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.cause}"


class SbdkitWarning(UserWarning):
    """Something that the user should know about, although the work went on."""


def warn(message: str) -> None:
    warnings.warn(message, SbdkitWarning, stacklevel=3)
