"""The errors that a command shows as one line."""

from importlib import import_module
from types import ModuleType


class CdxtallyError(Exception):
    """The work failed. The message reads `place: cause; fix`. Exit status 1."""


class InputError(CdxtallyError):
    """One input is unreadable or damaged. The others may be fine."""


class UsageError(CdxtallyError):
    """The options do not fit together. Exit status 2."""


def require(module: str, extra: str) -> ModuleType:
    """Import a library that an extra brings, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise CdxtallyError(missing_extra(error, extra)) from error


def missing_extra(error: ImportError, extra: str) -> str:
    return (
        f"this needs the extra '{extra}' ({error}); "
        f"in the cdxtally folder, run: pip install '.[{extra}]'"
    )


def explain(error: OSError) -> str:
    """An operating system error as `cause; fix`."""
    import errno

    fixes = {
        errno.ENOENT: "check the path",
        errno.ENOTDIR: "check the path",
        errno.EISDIR: "name a file",
        errno.EACCES: "check its permissions",
        errno.EROFS: "choose another place",
        errno.ENOSPC: "free some space or choose another disk, then run again",
        errno.EDQUOT: "free some space or choose another disk, then run again",
        errno.EFBIG: "raise the file size limit or choose another disk, then run again",
        errno.EMFILE: "raise the limit with ulimit -n",
    }
    return f"{error.strerror or error}; {fixes.get(error.errno or 0, 'fix that and run again')}"
