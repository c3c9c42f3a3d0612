"""How kernels are compiled and cached.

They hold no formula and no size, so one compilation serves every model and data set.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


def source_key(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return sha256(sources).hexdigest()[:16]


KEY = source_key(Path(__file__).parent)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """A kernel's code, left as it is until an entry takes it in. numba would optimise it and make
    machine code of it by itself, and again within each of its callers, and theirs."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        code = self._final_module
        # numba writes to these as soon as a function is compiled.
        variables = (own for own in code.global_variables if own.linkage == llvm.Linkage.common)
        self._final_module = llvm.parse_assembly("\n".join(map(str, variables)))
        super()._finalize_final_module()
        self._final_module = code


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)


def _part(*liberties: str, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    options |= {"fastmath": {"contract", *liberties}, "pipeline_class": _PartCompiler}
    return _compiler(_nrt=False, no_cpython_wrapper=True, **options)


def entry[F: Callable[..., Any]](function: F) -> F:
    """Called from Python, in any thread, and cached on disk."""
    return cast(F, _compiler(cache=True, nogil=True)(_keyed(function)))


def _keyed(function: Any) -> Any:
    """numba notices a change only in a function's own file, not in those of the functions that it
    calls. It names its cache files after the function."""
    function.__qualname__ += f"_{KEY}"
    return function


@cache
def cache_folder(function: Any) -> Path:
    """Where numba would keep this function: the first place that can be written to."""
    return Path(numba.njit(cache=True)(function).stats.cache_path)


def is_cached(function: Any) -> bool:
    return any(Path(function.stats.cache_path).glob(f"*{function.__qualname__}*.nbc"))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Called from other kernels. It allocates nothing, so it need not count references."""
    return cast(F, _part()(function))


def reduction[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be taken in any order, so that they vectorise."""
    return cast(F, _part("reassoc")(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A kernel that must become a part of its caller's loop, for that to be fast."""
    return cast(F, _part(forceinline=True)(function))
