"""The native engine against NumPyro's NUTS, on the same posterior.

    MHIRT_GROUP=benchmark ./run python -m benchmarks.native_speed [DESIGN ...] [--seconds S]

The two run at the same time, one chain each on a core of its own, for the same CPU time after
compiling and warming up. The figure is the smallest bulk ESS over all model parameters per CPU
second. The TIMSS design needs MHIRT_REFERENCE_DATA.
"""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.command import Sampler, compare_designs, mhirt_sampler, timed
from benchmarks.jags_speed import SPEC
from benchmarks.real_data import write_spec
from mhirt_cli.analysis.convergence import estimates
from mhirt_cli.model.build import Model
from mhirt_cli.model.load import load_model
from tests.simulation import simulate

DESIGNS = ("2pl", "3pl", "gpcm", "grm", "timss2011_g4_aut")
WARM_UP = {"native": 250, "nuts": 400}
CHUNK = {"native": 500, "nuts": 10}


def prepare(engine: str, model: Model, rng: np.random.Generator) -> Sampler:
    if engine == "nuts":
        from benchmarks.nuts import sampler

        # Centred cluster effects mix better where the clusters differ a good deal.
        return sampler(
            model, bool(model.sketch.between.diagonal().mean() > 0.5), WARM_UP[engine], rng
        )
    return mhirt_sampler(model, WARM_UP[engine], rng)


def measure(engine: str, core: int, spec: Path, seconds: float, seed: int) -> pd.DataFrame:
    os.sched_setaffinity(0, [core])
    model = load_model(spec, engine="native", burn_in=WARM_UP["native"])
    sample = prepare(engine, model, np.random.default_rng(seed))
    parameters, used = timed(model, sample, CHUNK[engine], seconds)
    table = estimates(parameters).set_index("name")
    iterations, ess = parameters[0].draws.size, table["ess_bulk"]
    print(
        f"  {engine:7}{iterations:>7} iterations, {1000 * used / iterations:6.2f} ms each, "
        f"ESS {ess.min():6.0f} ({ess.idxmin()}), {ess.min() / used:.2f} a second; "
        f"tail ESS {table['ess_tail'].min() / used:.2f} a second",
        flush=True,
    )
    return table.assign(speed=ess / used)


def write_design(design: str, seed: int, folder: Path) -> Path:
    if design == "timss2011_g4_aut":
        return write_spec(design, folder)
    loadings = {"a": 0.9, "b": 0.8, "c": 0.7}
    made = simulate(design, seed, loadings, items=20, clusters=100, size=20, variance=1)
    made.table.to_csv(folder / "data.csv", index=False)
    (folder / "spec.yaml").write_text(SPEC.format(model=design))
    return folder / "spec.yaml"


def compare(design: str, seconds: float, seed: int) -> None:
    print(design, flush=True)
    spawn, cores = multiprocessing.get_context("spawn"), sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2, spawn) as pool:
        spec = write_design(design, seed, Path(folder))
        pairs = zip(("native", "nuts"), (cores[0], cores[-1]), strict=True)
        jobs = [pool.submit(measure, engine, core, spec, seconds, seed) for engine, core in pairs]
        ours, theirs = (job.result() for job in jobs)
    z = ((ours["mean"] - theirs["mean"]) / np.hypot(ours["mcse"], theirs["mcse"])).abs()
    ratio = ours["speed"].min() / theirs["speed"].min()
    print(
        f"  {ratio:.0f}x; the means differ by at most {z.max():.1f} MCSE, over {len(z)}", flush=True
    )


if __name__ == "__main__":
    compare_designs(__doc__, DESIGNS, compare, seconds=60)
