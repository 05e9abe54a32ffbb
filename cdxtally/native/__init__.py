"""Loads the optional C extension."""

import os
from functools import cache
from types import ModuleType


@cache
def load() -> ModuleType | None:
    """The extension, unless it was not built or CDXTALLY_PURE=1 switches it off."""
    if os.environ.get("CDXTALLY_PURE", "0") not in ("", "0"):
        return None
    try:
        import cdxtally._native as extension
    except ImportError:
        return None
    return extension
