"""What JAGS needs to run one chain."""

from dataclasses import dataclass

from mhirt_cli.arrays import Values

GENERATOR = "base::Mersenne-Twister"
SEED_LIMIT = 2**31
"""JAGS gives one and the same stream to every seed from here up."""


@dataclass(frozen=True)
class JagsJob:
    text: str
    data: Values
    inits: Values
    seed: int
    glm: bool = False
    """Whether the glm module may sample in blocks. Its distributions are always available."""
