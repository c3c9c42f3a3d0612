"""mhirt's JAGS model against the paper's equations typed literally, in the same JAGS.

    ./run python -m benchmarks.jags_speed [DESIGN ...] [--seconds S] [--seed N]

The two run at the same time, one chain each, from the same starting values, for the same
CPU time. The figure is the smallest bulk ESS over all model parameters per CPU second.
"""

import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.command import Sampler, compare_designs, mhirt_sampler, timed
from mhirt_cli.bugs.parser import parse
from mhirt_cli.engines.jags.console import JagsConsole
from mhirt_cli.engines.jags.job import JagsJob
from mhirt_cli.model.build import Model, used_by
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.load import load_model
from mhirt_cli.model.parameters import slots
from mhirt_cli.model.starts import make_start
from tests.simulation import simulate

LITERAL = Path(__file__).parent / "literal"
WARM_UP = 150
CHUNK = 50
SPEC = """
data: {{file: data.csv, id: pupil}}
item_model: {model}
traits: {{a: {{items: "A*"}}, b: {{items: "B*"}}, c: {{items: "C*"}}, all: {{governs: [a, b, c]}}}}
clusters: {{school: {{id: school}}}}
priors: paper
"""

_PAPER = {"loadings": {"a": 0.9, "b": 0.8, "c": 0.7}, "variance": 1, "size": 20}
_NEAR_ONE = {"loadings": {"a": 0.98, "b": 0.98, "c": 0.96}, "variance": 0.115, "correlation": 0.83}
DESIGNS: dict[str, dict[str, Any]] = {
    "2pl": _PAPER | {"model": "2pl", "clusters": 100, "items": 20},
    "gpcm": _PAPER | {"model": "gpcm", "clusters": 50, "items": 10},
    "grm": _PAPER | {"model": "grm", "clusters": 50, "items": 10},
    "near_one": _NEAR_ONE | {"model": "2pl", "clusters": 50, "size": 20, "items": 7, "slope": 1.2},
}


@dataclass(frozen=True)
class Measurement:
    iterations: int
    seconds: float
    ess: float
    slowest: str

    def __str__(self) -> str:
        return (
            f"{self.iterations:>6} iterations, "
            f"{1000 * self.seconds / self.iterations:4.0f} ms each, "
            f"ESS {self.ess:6.1f} ({self.slowest}), {self.ess / self.seconds:.4f} per second"
        )


def mhirt(model: Model, rng: np.random.Generator) -> Sampler:
    return mhirt_sampler(model, WARM_UP, rng)


def literal(model: Model, rng: np.random.Generator) -> Sampler:
    parts = [(LITERAL / f"{name}.bug").read_text() for name in (model.blocks[0].model, "structure")]
    text = "model {\n" + "".join(parts) + "}"
    data = model.evaluator.data
    data = data | {"y": data["y"].reshape(model.responses.shape[0], -1), "scatter": 0.1 * np.eye(3)}
    data["K"] = np.asarray(model.responses.categories_of_item.max(), dtype=float)
    start = make_start(model, make_guess(model), rng)
    console = JagsConsole(
        JagsJob(text, used_by(parse(text), data), start, int(rng.integers(1, 2**31)))
    )
    console.update(WARM_UP)
    console.stop_adapting()
    names = list(dict.fromkeys(slot.variable for slot in slots(model)))
    return lambda count: {n: np.moveaxis(v, -1, 0) for n, v in console.trace(names, count).items()}


def measure(
    prepare: Callable[[Model, np.random.Generator], Sampler], spec: Path, seconds: float, seed: int
) -> Measurement:
    model = load_model(spec)
    sampler = prepare(model, np.random.default_rng(seed))
    parameters, used = timed(model, sampler, CHUNK, seconds)
    ess = array_stats.ess(np.stack([parameter.draws for parameter in parameters]))
    return Measurement(parameters[0].draws.size, used, ess.min(), parameters[ess.argmin()].name)


def write_design(design: str, seed: int, folder: Path) -> Path:
    simulate(seed=seed, **DESIGNS[design]).table.to_csv(folder / "data.csv", index=False)
    (folder / "spec.yaml").write_text(SPEC.format(model=DESIGNS[design]["model"]))
    return folder / "spec.yaml"


def compare(design: str, seconds: float, seed: int) -> None:
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2, spawn) as pool:
        spec = write_design(design, seed, Path(folder))
        jobs = [pool.submit(measure, prepare, spec, seconds, seed) for prepare in (literal, mhirt)]
        theirs, ours = (job.result() for job in jobs)
    ratio = (ours.ess / ours.seconds) / (theirs.ess / theirs.seconds)
    print(f"{design}: {ratio:.0f}x\n  literal {theirs}\n  mhirt   {ours}", flush=True)


if __name__ == "__main__":
    compare_designs(__doc__, DESIGNS, compare, seconds=600)
