"""A loop as LLVM code: all its arithmetic on one vector of lanes, then on the next.

Its table holds the addresses of its single numbers, in the order of the instructions that have one.
Then comes a row for each stretch: its length, and where it starts for each instruction that has an
address for each lane. A stretch's last vector reaches beyond it, and leaves what is there as it is.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from mhirt_cli.engines.native.tape import elementary
from mhirt_cli.engines.native.tape.lanes import BYTE, DOUBLE, INDEX, INTEGER, Lanes
from mhirt_cli.engines.native.tape.ops import Instruction, Loop, Op

_ARRAYS = [element.as_pointer() for element in (DOUBLE, BYTE, INDEX, INTEGER)]
SIGNATURE = ir.FunctionType(ir.VoidType(), [*_ARRAYS, INTEGER, INTEGER])
"""Memory, small data, listed addresses, the table, its rows, and how far logs follow products."""

BY_LANE: dict[Op, Callable[..., float]] = {
    Op.LOG_GAMMA: elementary.log_gamma,
    Op.BETA_CDF: elementary.beta_cdf,
}
"""Too rare to need vectors. A loop calls them by the operation's name."""

_ARITHMETIC: dict[Op, Callable[..., Lanes]] = {
    Op.AFFINE: lambda a, b, c: a * b + c,
    Op.AXPY: lambda a, b, c: a * b + c,
    Op.MULTIPLY: lambda a, b: a * b,
    Op.DIVIDE: lambda a, b: a / b,
    Op.RECIPROCAL: lambda a: 1 / a,
    Op.EXP: elementary.exp,
    Op.LOG: elementary.log,
    Op.SQRT: lambda a: a.intrinsic("sqrt"),
    Op.SIGMOID: elementary.sigmoid,
    Op.PHI: elementary.phi,
    Op.LESS: lambda a, b: (a < b).choose(1.0, 0.0),
    Op.EQUAL: lambda a, b: a.equals(b).choose(1.0, 0.0),
    Op.MAXIMUM: lambda a, b: ((a < b) | b.differs(b)).choose(b, a),
    Op.WHERE: lambda a, b, c: a.differs(0.0).choose(b, c),
    Op.FILL: lambda a: a,
}

_UPDATES: dict[Op, Callable[..., Iterable[Lanes]]] = {
    Op.SUM: lambda old, a: [old + a],
    Op.DOT: lambda old, a, b: [old + a * b],
    Op.LOG_PRODUCT: elementary.multiplied,
    Op.STORE: lambda old, a: [a],
    Op.ADD_TO: lambda old, a: [old + a],
    Op.MULTIPLY_TO: elementary.multiplied,
}
"""What they leave in their places, given what was there and their operands."""


def generate(loop: Loop, name: str) -> Any:
    """A module with one function of this name."""
    module = ir.Module()
    _Writer(loop, ir.Function(module, SIGNATURE, name)).write()
    return module


class _Writer:
    def __init__(self, loop: Loop, function: Any) -> None:
        self._instructions, self._width = loop
        self._builder = ir.IRBuilder(function.append_basic_block())
        self._memory, self._small, self._listed, self._table, self._rows, self._to_log = (
            function.args
        )
        self._zero = self._spread(DOUBLE(0))

    def write(self) -> None:
        builder, steps = self._builder, list(enumerate(self._instructions))
        single = self._entries([k for k, own in steps if Op.SUM <= own.op < Op.LOAD], self._table)
        places = {k: builder.gep(self._memory, [address]) for k, address in single.items()}
        values = {k: self._spread(builder.load(places[k])) for k, i in steps if i.op == Op.NUMBER}
        totals = {k: self._new_total(steps[k][1].op) for k in single if k not in values}
        streams = [k for k, own in steps if own.op >= Op.LOAD]
        with cgutils.for_range(builder, self._rows) as stretch:
            offset = builder.mul(stretch.index, INTEGER(1 + len(streams)))
            row = builder.gep(self._table, [builder.add(offset, INTEGER(len(single)))])
            length, *starts = self._entries([-1, *streams], row).values()
            with cgutils.for_range_slice(builder, INTEGER(0), length, INTEGER(self._width)) as at:
                within = self._first_lanes(builder.sub(length, at[0]))
                here = {
                    k: builder.add(start, at[0]) for k, start in zip(streams, starts, strict=True)
                }
                for k, own in steps:
                    operands = [values[operand] for operand in own.operands]
                    if k in totals:
                        self._update(own.op, totals[k], operands, within)
                    elif own.op >= Op.STORE:
                        self._write(own, here[k], operands, within)
                    elif own.op >= Op.LOAD:
                        values[k] = self._read(own, here[k])
                    elif own.op in BY_LANE:
                        values[k] = self._call(own.op, [within.choose(x, 0.0) for x in operands])
                    elif own.op != Op.NUMBER:
                        values[k] = _ARITHMETIC[own.op](*operands)
        for k, total in totals.items():
            self._finish(total, places[k])
        builder.ret_void()

    def _entries(self, keys: list[int], row: Any) -> dict[int, Any]:
        builder = self._builder
        return {key: builder.load(builder.gep(row, [INTEGER(k)])) for k, key in enumerate(keys)}

    def _spread(self, number: Any) -> Lanes:
        return Lanes.of(self._builder, [number] * self._width)

    def _first_lanes(self, count: Any) -> Lanes:
        counts = self._spread(count)
        lanes = counts.value.type([INTEGER(lane) for lane in range(self._width)])
        return counts.emit("icmp_signed", "<", lanes, counts.value)

    def _new_total(self, op: Op) -> list[Any]:
        starts = (1.0, 0.0) if op == Op.LOG_PRODUCT else (0.0,)
        return [cgutils.alloca_once_value(self._builder, self._zero.like(x).value) for x in starts]

    def _finish(self, total: list[Any], place: Any) -> None:
        builder = self._builder
        *product, summed = (self._load(part) for part in total)
        terms = [*(summed + elementary.log(product[0])), builder.load(place)] if product else summed
        builder.store(reduce(builder.fadd, terms), place)

    def _vector_at(self, array: Any, start: Any, width: int) -> Any:
        kind = ir.VectorType(array.type.pointee, width)
        return self._builder.bitcast(self._builder.gep(array, [start]), kind.as_pointer())

    def _load(self, place: Any) -> Lanes:
        return Lanes(self._builder, self._builder.load(place, align=1))

    def _addresses(self, start: Any) -> list[Any]:
        builder = self._builder
        entries = self._entries(list(range(self._width)), builder.gep(self._listed, [start]))
        return [builder.zext(entry, INTEGER) for entry in entries.values()]

    def _read(self, instruction: Instruction, start: Any) -> Lanes:
        builder = self._builder
        if instruction.op == Op.LOAD_BYTES:
            small = self._load(self._vector_at(self._small, start, self._width))
            return small.converted("sitofp", DOUBLE)
        if not instruction.listed:
            return self._load(self._vector_at(self._memory, start, self._width))
        places = (builder.gep(self._memory, [address]) for address in self._addresses(start))
        return Lanes.of(builder, map(builder.load, places))

    def _write(self, own: Instruction, start: Any, operands: list[Lanes], within: Lanes) -> None:
        builder = self._builder

        def places(address: Any, width: int) -> list[Any]:
            more = [builder.add(address, self._to_log)] if own.op == Op.MULTIPLY_TO else []
            return [self._vector_at(self._memory, each, width) for each in (address, *more)]

        if not own.listed:
            self._update(own.op, places(start, self._width), operands, within)
            return
        # One by one, since two lanes may have the same address.
        for address, wanted, value in zip(self._addresses(start), within, *operands, strict=True):
            inside, operand = Lanes.of(builder, [wanted]), Lanes.of(builder, [value])
            self._update(own.op, places(address, 1), [operand], inside)

    def _update(self, op: Op, places: list[Any], operands: list[Lanes], within: Lanes) -> None:
        before = [self._load(place) for place in places]
        for place, old, new in zip(places, before, _UPDATES[op](*before, *operands), strict=True):
            self._builder.store(within.choose(new, old).value, place, align=1)

    def _call(self, op: Op, operands: list[Lanes]) -> Lanes:
        builder, kind = self._builder, ir.FunctionType(DOUBLE, [DOUBLE] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, op.name)
        return Lanes.of(
            builder, (builder.call(function, own) for own in zip(*operands, strict=True))
        )
