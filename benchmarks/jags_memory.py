"""The peak resident memory of a chain's process at 120,000 binary responses (Linux only).

./run python -m benchmarks.jags_memory
"""

import multiprocessing
import re
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.jags_speed import write_design
from mhirt_cli.engines.driver import sample
from mhirt_cli.engines.jags.engine import prepare_jags
from mhirt_cli.model.guess import make_guess
from mhirt_cli.model.load import load_model
from mhirt_cli.model.starts import make_start
from mhirt_cli.run.folder import RunFolder


class MemoryWatch:
    """Stands in for the progress bar, and looks at the chains whenever they report."""

    resident = private = 0.0

    def expect(self, iterations: int, status: str, firm: bool) -> None:
        pass

    def skip(self, iterations: int) -> None:
        pass

    def tell(self, note: str) -> None:
        pass

    def advance(self, iterations: int) -> None:
        for chain in multiprocessing.active_children():
            self.resident = max(self.resident, _megabytes(f"/proc/{chain.pid}/status", "VmHWM"))
            private = _megabytes(f"/proc/{chain.pid}/smaps_rollup", "Private_Dirty")
            self.private = max(self.private, private)


def _megabytes(path: str, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path(path).read_text())[0]) * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        spec = write_design("2pl", 1, Path(folder))
        model = load_model(spec, chains=2, burn_in=5, iterations=20)
    guess = make_guess(model)
    starts = [make_start(model, guess, rng) for rng in np.random.default_rng(1).spawn(2)]
    for form in ("centred", "noncentred"):
        watch = MemoryWatch()
        engine = prepare_jags(model, guess, starts, [1, 2], form)
        with tempfile.TemporaryDirectory() as folder:
            sample(model, engine, model.structure.spec.sampling, RunFolder(Path(folder)), watch)
        print(f"{form}: peak {watch.resident:.0f} MB resident, {watch.private:.0f} MB private")


if __name__ == "__main__":
    main()
