"""The files that run model.bug in the JAGS program, without mhirt."""

from mhirt_cli.arrays import Values
from mhirt_cli.bugs.rdump import rdump
from mhirt_cli.engines.jags.job import GENERATOR


def script_files(
    data: Values, inits: list[Values], seeds: list[int], monitored: list[str]
) -> dict[str, str]:
    """By path within the run folder."""
    files = {"jags/data.R": rdump(data)}
    commands = [
        "/* From the run folder: jags jags/run.cmd */",
        "load glm",
        # The module is there for its ordered distributions. Its samplers can go wrong
        # where a block mixes scalar and vector nodes.
        *(
            f'set factory "glm::{factory}" off, type(sampler)'
            for factory in ("Holmes-Held", "Generic", "ScaledWishart", "ScaledGamma")
        ),
        'model in "model.bug"',
        'data in "jags/data.R"',
        f"compile, nchains({len(inits)})",
    ]
    for chain, (values, seed) in enumerate(zip(inits, seeds, strict=True), 1):
        generator = f'".RNG.name" <- "{GENERATOR}"\n".RNG.seed" <- {seed}\n'
        files[f"jags/inits{chain}.R"] = generator + rdump(values)
        commands.append(f'parameters in "jags/inits{chain}.R", chain({chain})')
    commands += ["initialize", "update 500", *(f"monitor {name}" for name in monitored)]
    commands += ["update 1000", 'coda *, stem("jags/CODA")', "exit"]
    return files | {"jags/run.cmd": "\n".join(commands) + "\n"}
