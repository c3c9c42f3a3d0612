"""Loops as machine code for this processor, kept on disk beside the kernels."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import llvmlite.binding as llvm
import numba

from mhirt_cli.engines.native.compiling import KEY, cache_folder
from mhirt_cli.engines.native.tape.loops import BY_LANE, generate
from mhirt_cli.engines.native.tape.ops import Loop

_NAME = "loop"


def address_of(loop: Loop) -> int:
    return _linked(loop)[1]


@cache
def _linked(loop: Loop) -> tuple[Any, int]:
    """The cache also keeps the code's owner alive."""
    for op, operands, _ in loop.instructions:
        if op in BY_LANE:
            llvm.add_symbol(op.name, _of_numbers(BY_LANE[op], len(operands)).address)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code(loop)))
    engine.finalize_object()
    return engine, engine.get_function_address(_NAME)


def _object_code(loop: Loop) -> bytes:
    key = sha256(repr((KEY, llvm.llvm_version_info, _host(), loop)).encode()).hexdigest()
    path = cache_folder(generate) / f"loop-{key[:32]}.o"
    if not path.exists():
        with NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(_target().emit_object(optimised(loop)))
        Path(file.name).chmod(0o644)
        Path(file.name).replace(path)
    return path.read_bytes()


def optimised(loop: Loop) -> Any:
    module = llvm.parse_assembly(str(generate(loop, _NAME)))
    passes = llvm.create_pass_builder(_target(), llvm.PipelineTuningOptions(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    return module


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(*_host(), jit=True)


@cache
def _host() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _of_numbers(function: Any, count: int) -> Any:
    signature = numba.float64(*[numba.float64] * count)
    return numba.cfunc(signature, cache=True, error_model="numpy")(function)
