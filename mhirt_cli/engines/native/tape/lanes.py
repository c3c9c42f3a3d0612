"""An LLVM vector with Python's operators, so that generated arithmetic reads as arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core.cgutils import get_or_insert_function

DOUBLE, INTEGER, INDEX, BYTE = ir.DoubleType(), ir.IntType(64), ir.IntType(32), ir.IntType(8)

type Operand = Lanes | float


def _operator(name: str, *first: str, **options: Any) -> Callable[[Lanes, Operand], Lanes]:
    return lambda self, other: self.emit(
        name, *first, self.value, self.like(other).value, **options
    )


@dataclass(frozen=True, eq=False)
class Lanes:
    builder: Any
    value: Any

    @classmethod
    def of(cls, builder: Any, numbers: Iterable[Any]) -> Lanes:
        numbers = list(numbers)
        vector = ir.VectorType(numbers[0].type, len(numbers))(ir.Undefined)
        for lane, number in enumerate(numbers):
            vector = builder.insert_element(vector, number, INDEX(lane))
        return cls(builder, vector)

    def __iter__(self) -> Iterator[Any]:
        lanes = range(self.value.type.count)
        return (self.builder.extract_element(self.value, INDEX(lane)) for lane in lanes)

    def like(self, operand: Operand) -> Lanes:
        if isinstance(operand, Lanes):
            return operand
        kind = self.value.type
        return Lanes(self.builder, kind([kind.element(operand)] * kind.count))

    def emit(self, instruction: str, *operands: Any, **options: Any) -> Lanes:
        return Lanes(self.builder, getattr(self.builder, instruction)(*operands, **options))

    def converted(self, instruction: str, element: Any) -> Lanes:
        return self.emit(instruction, self.value, ir.VectorType(element, self.value.type.count))

    def intrinsic(self, name: str) -> Lanes:
        kind = self.value.type
        function = get_or_insert_function(
            self.builder.module, ir.FunctionType(kind, [kind]), f"llvm.{name}.v{kind.count}f64"
        )
        return self.emit("call", function, [self.value])

    def choose(self, if_true: Operand, if_false: Operand) -> Lanes:
        """These lanes are conditions."""
        model = self.converted("uitofp", DOUBLE)
        return self.emit("select", self.value, *(model.like(x).value for x in (if_true, if_false)))

    def bits(self) -> Lanes:
        return self.converted("bitcast", INTEGER)

    def floats(self) -> Lanes:
        return self.converted("bitcast", DOUBLE)

    # Fusing a product into a sum is allowed, and no other rearrangement.
    __add__ = __radd__ = _operator("fadd", flags=["contract"])
    __mul__ = __rmul__ = _operator("fmul", flags=["contract"])
    __sub__, __truediv__ = _operator("fsub", flags=["contract"]), _operator("fdiv")
    __lt__, __le__ = _operator("fcmp_ordered", "<"), _operator("fcmp_ordered", "<=")
    __gt__, __ge__ = _operator("fcmp_ordered", ">"), _operator("fcmp_ordered", ">=")
    equals, differs = _operator("fcmp_ordered", "=="), _operator("fcmp_unordered", "!=")
    __and__, __or__ = _operator("and_"), _operator("or_")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")

    def __rsub__(self, other: float) -> Lanes:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Lanes:
        return self.like(other) / self
