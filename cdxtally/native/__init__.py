"""The kernels: steps over whole batches, in C where the extension is built."""

import os
from collections.abc import Callable
from functools import cache, wraps
from types import ModuleType
from typing import Any, TypeVar, cast

Twin = TypeVar("Twin", bound=Callable[..., Any])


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


def kernel(twin: Twin) -> Twin:
    """Call the C function or type of the same name in its place. The twin defines what both do."""
    name = twin.__name__

    @wraps(twin, updated=())
    def call(*args: Any) -> Any:
        extension = load()
        return (getattr(extension, name) if extension else twin)(*args)

    return cast(Twin, call)
