"""The errors that users see as one line, and the exit statuses of the commands."""

FAILED = 1
WRONG_USAGE = 2
INCOMPLETE = 3
SCORE_TOO_LOW = 4
INTERRUPTED = 130


class BgsegError(Exception):
    """The job cannot be done. The message names the file, the cause and the remedy."""

    exit_status = FAILED


class ParameterError(BgsegError, ValueError):
    """An option, a parameter or an argument is wrong."""

    exit_status = WRONG_USAGE


_command_line = False


def speak_of_options() -> None:
    """For a process that runs a command."""
    global _command_line
    _command_line = True


def option(key: str) -> str:
    """A setting as the reader of a message would give it: as an option, or as a keyword in Python."""
    return f"--{key.replace('_', '-')}" if _command_line else f"`{key}`"


def describe(error: BaseException) -> str:
    """One line for any error."""
    if isinstance(error, BgsegError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory; try a smaller {option('scale')}"
    return f"{type(error).__name__}: {error}"
