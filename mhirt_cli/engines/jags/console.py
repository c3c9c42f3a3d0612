"""One chain in JAGS. This is the only module that imports pyjags."""

from pathlib import Path

import numpy as np
import pyjags
from pyjags.console import DUMP_ALL, SAMPLER_FACTORY, Console, JagsError
from pyjags.model import JAGS_NA

from mhirt_cli.arrays import Floats, Values
from mhirt_cli.engines.jags.job import GENERATOR, JagsFailure, JagsJob

# The last module loaded has priority.
_MODULES = ("basemod", "bugs", "glm", "dic")
# pyjags cannot find its own modules on macOS unless it is told where they are.
_BUNDLED_MODULES = Path(pyjags.__file__).parent / "jags_modules"


def jags_version() -> str:
    return Console.version()


class JagsConsole:
    """Sampler factories are global to a process, so build one console at a time in each."""

    def __init__(self, job: JagsJob) -> None:
        for module in _MODULES:
            pyjags.load_module(module, str(_BUNDLED_MODULES) if _BUNDLED_MODULES.is_dir() else None)
        self._console = _compile(job, job.glm)
        if any(name.startswith("glm::RE") for name in self.samplers):
            # Beside a block of both scalar and vector nodes, these give a wrong posterior.
            self._console = _compile(job, glm=False)

    @property
    def samplers(self) -> set[str]:
        return {sampler[0] for sampler in self._console.dumpSamplers()}

    def update(self, iterations: int = 1) -> None:
        try:
            self._console.update(iterations)
        except JagsError as error:
            raise JagsFailure(str(error)) from None

    def stop_adapting(self) -> None:
        self._console.adaptOff()

    def keep_current(self, names: list[str]) -> None:
        """JAGS updates a node that no data depend on only while it is monitored."""
        for name in names:
            self._console.setMonitor(name, 1, "mean")

    def state(self, names: list[str]) -> Values:
        """Current values, with NaN in undefined cells."""
        dump = self._console.dumpState(DUMP_ALL, 1)
        return {name: np.where(dump[name] == JAGS_NA, np.nan, dump[name]).copy() for name in names}

    def trace(self, names: list[str], iterations: int) -> dict[str, Floats]:
        """Update, and return each variable with the iterations on its last axis."""
        for name in names:
            self._console.setMonitor(name, 1, "trace")
        self.update(iterations)
        dump = self._console.dumpMonitors("trace", False)
        for name in names:
            self._console.clearMonitor(name, "trace")
        return {name: np.where(v == JAGS_NA, np.nan, v)[..., 0] for name, v in dump.items()}


def _compile(job: JagsJob, glm: bool) -> Console:
    for factory, _ in Console.listFactories(SAMPLER_FACTORY):
        if factory.startswith("glm::"):
            # glm::Generic draws logits by Polya-Gamma, which Holmes-Held would pre-empt.
            Console.setFactoryActive(factory, SAMPLER_FACTORY, glm and factory == "glm::Generic")
    # Its random walk needs a far longer burn-in than the slice sampler that then takes over.
    Console.setFactoryActive("bugs::MNormal", SAMPLER_FACTORY, False)
    init = {**_masked(job.inits), ".RNG.name": GENERATOR, ".RNG.seed": job.seed}
    try:
        model = pyjags.Model(
            job.text, _masked(job.data), init, chains=1, adapt=0, progress_bar=False
        )
    except JagsError as error:
        raise JagsFailure(str(error)) from None
    return model.console


def _masked(values: Values) -> dict[str, object]:
    """pyjags takes a masked cell as missing, but NaN as a number."""
    return {name: np.ma.masked_invalid(np.atleast_1d(value)) for name, value in values.items()}
