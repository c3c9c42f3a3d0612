"""What each index of a variable runs over, read from the loops that define it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mhirt_cli.bugs.syntax import Call, Expression, Loops, Number, Relation, Variable
from mhirt_cli.data.dataset import Dataset
from mhirt_cli.model.blocks import Block
from mhirt_cli.model.columns import Column
from mhirt_cli.model.dif import Grouping

LATENT_KINDS = ("response", "person", "cluster")


@dataclass(frozen=True, eq=False)
class Axis:
    kind: str
    """One of LATENT_KINDS, "item", "trait", "level", "category", "boundary" or "number"."""
    labels: Sequence[str] = ()
    block: Block | None = None
    partial: bool = False
    """Whether a variable may stop short of the last label."""


@dataclass(frozen=True)
class Axes:
    by_size: Mapping[str, Axis]
    """By the data that a loop runs up to, or through."""
    scales: Mapping[int, Sequence[object]]
    """The codes that K_trait counts."""

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        blocks: list[Block],
        columns: list[Column],
        trait_lists: Sequence[str],
        scales: Mapping[int, Sequence[object]],
        grouping: Grouping | None,
    ) -> "Axes":
        axes = dict.fromkeys(trait_lists, Axis("trait", dataset.traits, partial=True))
        axes["V"] = Axis("trait", dataset.traits)
        axes |= {"N": Axis("person", dataset.ids), "K_trait": Axis("category")}
        axes |= {f"G{own.suffix}": Axis("cluster", own.labels) for own in dataset.levels}
        for level, design in dataset.designs.items():
            pairs = zip(design.names, design.units, strict=True)
            axes[f"P_{level}"] = Axis("level", [n if u == 1 else f"scaled({n})" for n, u in pairs])
        if grouping:
            labels = [label for level in dataset.designs for label in axes[f"P_{level}"].labels]
            axes["P_D"] = Axis("level", [labels[k] for k in grouping.columns])
        axes |= {f"N_{column.label}": Axis("level", column.levels) for column in columns}
        for block in blocks:
            axes["I" + block.suffix] = Axis("item", [item.name for item in block.items], block)
            axes["R" + block.suffix] = Axis("response", (), block)
            axes["K" + block.suffix] = Axis("category")
        return cls(axes, scales)

    def with_lists(self, sizes: Mapping[str, str]) -> "Axes":
        """Lists of some rows, each with the size that counts all of them."""
        lists = {name: self.by_size[size] for name, size in sizes.items()}
        return Axes({**self.by_size, **lists}, self.scales)

    def of_variable(
        self, found: list[tuple[Relation, Loops]], shape: tuple[int, ...]
    ) -> tuple[Axis, ...]:
        axes = [Axis("number")] * len(shape)
        for relation, loops in reversed(found):
            for k, index in enumerate(relation.target.indices):
                axes[k] = self.of_index(index, loops) or axes[k]
        for k, axis in enumerate(axes):
            if axis.kind == "category":
                axes[k] = self._categories_or_boundaries(axes, shape[k])
            elif axis.labels and not axis.partial and not _fills(shape[k], axis):
                axes[k] = Axis("number")
        return tuple(axes)

    def labels(self, axes: Sequence[Axis], cell: Sequence[int]) -> tuple[str, ...] | None:
        """None for a cell past the last label, such as that of the items in no testlet."""
        labels = []
        for axis, position in zip(axes, cell, strict=True):
            names = axis.labels
            if axis.kind in ("category", "boundary"):
                owner = _owner(axes) or 0
                codes = self._codes(axes[owner]).get(cell[owner], range(0))
                names = list(map(str, codes[axis.kind == "boundary" :]))
            elif not names:
                labels.append(str(position + 1))
                continue
            if position >= len(names):
                return None
            labels.append(names[position])
        return tuple(labels)

    def of_index(self, index: Expression | None, loops: Loops) -> Axis | None:
        """Known if the index is a counter or a range that ends at a size, give or take one."""
        index = _without_offset(index)
        overs = {Variable(loop.counter): loop.over for loop in loops}
        span = overs.get(index, index) if isinstance(index, Variable) else index
        if isinstance(span, Call) and span.function == ":":
            span = _without_offset(span.arguments[1])
        return self.by_size.get(span.name) if isinstance(span, Variable) else None

    def _categories_or_boundaries(self, axes: list[Axis], size: int) -> Axis:
        if (owner := _owner(axes)) is None:
            return Axis("number")
        most = max(map(len, self._codes(axes[owner]).values()), default=0)
        return Axis({most: "category", most - 1: "boundary"}.get(size, "number"))

    def _codes(self, axis: Axis) -> Mapping[int, Sequence[object]]:
        return dict(enumerate(i.codes for i in axis.block.items)) if axis.block else self.scales


def _fills(size: int, axis: Axis) -> bool:
    """One that is short may have been counted from the second item, say."""
    return size - len(axis.labels) in ((0, 1) if axis.kind == "level" else (0,))


def _owner(axes: Sequence[Axis]) -> int | None:
    """The axis that says whose categories are meant."""
    return next((k for k, axis in enumerate(axes) if axis.kind in ("item", "trait")), None)


def _without_offset(expression: Expression | None) -> Expression | None:
    match expression:
        case Call("+" | "-", (inner, Number(1))):
            return inner
    return expression
