"""Passing a named tuple of arrays to kernels as one pointer.

numba passes a tuple by value, and a chain's state has hundreds of words. Unpacking them in every
kernel would be most of the time that compiling takes.
"""

from collections.abc import Iterator
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array

_WORD = ir.IntType(64)


def by_reference[Group: tuple[Any, ...]](group: Group) -> Group:
    """It has the same fields, in Python and in kernels."""
    return cast(Group, _Reference(group))


class _Reference:
    def __init__(self, group: Any) -> None:
        self._group, self._words = group, np.array(list(_words_of(group)), dtype=np.int64)
        self._address, self._numba_type_ = self._words.ctypes.data, _Type(numba.typeof(group))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._group, name)


def _words_of(value: Any) -> Iterator[int]:
    if isinstance(value, tuple):
        for field in value:
            yield from _words_of(field)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape, *value.strides)
    else:
        yield int(np.float64(value).view(np.int64) if isinstance(value, float) else value)


def _count_words(kind: Any) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_count_words, kind))
    return 1 + 2 * kind.ndim if isinstance(kind, types.Array) else 1


class _Type(types.Type):  # type: ignore[misc]
    def __init__(self, group: Any) -> None:
        self.group = group
        super().__init__(f"Reference({group.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.group


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Type

    def generic_resolve(self, reference: Any, name: str) -> Any:
        kind = reference.group[reference.group.fields.index(name)]
        return _Type(kind) if isinstance(kind, types.BaseTuple) else kind


register_model(_Type)(
    lambda models_, kind: models.PrimitiveModel(models_, kind, _WORD.as_pointer())
)


@unbox(_Type)  # type: ignore[untyped-decorator]
def _unbox(kind: Any, reference: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(reference, "_address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(context.builder.bitcast(pointer, _WORD.as_pointer()))


@lower_getattr_generic(_Type)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, reference: Any, pointer: Any, name: str) -> Any:
    position = reference.group.fields.index(name)
    kind, start = (
        reference.group[position],
        sum(map(_count_words, reference.group.types[:position])),
    )
    if isinstance(kind, types.BaseTuple):
        return builder.gep(pointer, [_WORD(start)])
    words = [
        builder.load(builder.gep(pointer, [_WORD(start + k)])) for k in range(_count_words(kind))
    ]
    for word in words:
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    if isinstance(kind, types.Float):
        return builder.bitcast(words[0], ir.DoubleType())
    if not isinstance(kind, types.Array):
        return context.cast(builder, words[0], types.int64, kind)
    array = context.make_array(kind)(context, builder)
    data, shape, strides = words[0], words[1 : 1 + kind.ndim], words[1 + kind.ndim :]
    size = kind.dtype.bitwidth // 8 if kind.dtype != types.boolean else 1
    populate_array(array, builder.inttoptr(data, array.data.type), shape, strides, size, None)
    return array._getvalue()
