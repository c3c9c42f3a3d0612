"""Whether a fit has room in this machine's memory, judged before anything large is built."""

from pathlib import Path
from typing import NamedTuple

import psutil

from mhirt_cli.data.dataset import Dataset
from mhirt_cli.spec.schema import Sampling


class _Cost(NamedTuple):
    """Bytes, as benchmarks/memory_estimate.py measures them."""

    fixed: float
    per_response: float
    per_category: float
    """Of each response, for an item with more than two."""
    per_trait: float
    """Of each person."""


_SHARED = {"jags": _Cost(300e6, 250, 0, 0), "native": _Cost(300e6, 430, 50, 0)}
_EACH_CHAIN = {"jags": _Cost(0, 4000, 250, 0), "native": _Cost(0, 0, 0, 700)}
_PER_DRAW = 40
"""Of an item's parameter, with the copies that its diagnostics make."""


def needed(dataset: Dataset, sampling: Sampling, **changes: object) -> float:
    sampling = sampling.model_copy(update=changes)
    engine, at_once = sampling.engine, sampling.at_once
    categories = sum(i.source.responses * len(i.scale) for i in dataset.items if len(i.scale) > 2)
    sizes = (1, dataset.response_count, categories, len(dataset.layout.kept) * len(dataset.traits))
    costs = zip(sizes, _SHARED[engine], _EACH_CHAIN[engine], strict=True)
    draws = sampling.chains * (sampling.iterations or 0) * sum(len(i.scale) for i in dataset.items)
    return _PER_DRAW * draws + sum(size * (shared + at_once * each) for size, shared, each in costs)


def shortage(sampling: Sampling, dataset: Dataset) -> str | None:
    """The estimate and the ways out, if the fit would not have room."""
    room, engine = available(), sampling.engine
    if (need := needed(dataset, sampling)) <= room:
        return None
    ways = []
    if fitting := [
        n for n in range(1, sampling.at_once) if needed(dataset, sampling, parallel=n) <= room
    ]:
        ways.append(f"run fewer chains at a time, with `sampling: {{parallel: {fitting[-1]}}}`")
    if needed(dataset, sampling, iterations=None) <= room:
        ways.append("lower `sampling.iterations`")
    native = needed(dataset, sampling, engine="native", parallel=1)
    if engine != "native" and native <= room:
        ways.append(f"use `--engine native`, which needs {_size(native)} or a little more")
    advice = ", or ".join(ways) or (
        f"use a larger machine or fewer persons: even `--engine native` with one chain at a "
        f"time needs {_size(native)}"
    )
    return (
        f"{dataset.response_count:,} responses need about {_size(need)} of memory for "
        f"{sampling.at_once} chain(s) at a time on the {engine} engine, but {_size(room)} is "
        f"available. To fit them, {advice}."
    )


def available() -> float:
    """What the machine has free, within the limit of a container or a cluster's job."""
    ours = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available + ours, *group_limits()])


def group_limits(root: Path = Path("/")) -> list[int]:
    """Of this process's control groups and their parents, in version 1 or 2."""
    groups, limits = root / "proc/self/cgroup", []
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controller, group = line.split(":", 2)
        name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents) if name else ():
            file = root / "sys/fs/cgroup" / controller / folder / str(name)
            if file.exists() and (text := file.read_text().strip()).isdigit():
                limits.append(int(text))
    return limits


def _size(amount: float) -> str:
    return f"{amount / 1e9:,.1f} GB"
