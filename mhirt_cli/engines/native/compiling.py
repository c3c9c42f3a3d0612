"""How kernels are compiled and cached.

They hold no formula and no size, so one compilation serves every model and data set.
"""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import numba
from platformdirs import user_cache_path

# numba notices a change only in a function's own file, not in the files of those that it calls.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_KEY = sha256(_SOURCES + numba.__version__.encode()).hexdigest()[:16]
CACHE = Path(numba.config.CACHE_DIR or user_cache_path("mhirt")) / _KEY


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile_later(function: Callable[..., Any]) -> Any:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE)
        try:
            return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        finally:
            numba.config.CACHE_DIR = usual

    return compile_later


def entry[F: Callable[..., Any]](function: F) -> F:
    """Called from Python, in any thread."""
    return cast(F, _compiler(cache=True, nogil=True)(function))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Called from other kernels. It allocates nothing, so it need not count references."""
    return cast(F, _compiler(_nrt=False, no_cpython_wrapper=True, fastmath={"contract"})(function))


def reduction[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be taken in any order, so that they vectorise."""
    flags = {"contract", "reassoc"}
    return cast(F, _compiler(_nrt=False, no_cpython_wrapper=True, fastmath=flags)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A kernel that must become a part of its caller's loop, for that to be fast."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "fastmath": {"contract"}}
    return cast(F, _compiler(_nrt=False, **options)(function))
