"""What JAGS needs to run one chain."""

from dataclasses import dataclass, field

from mhirt_cli.arrays import Values
from mhirt_cli.errors import SamplingError

GENERATOR = "base::Mersenne-Twister"
SEED_LIMIT = 2**31
"""JAGS gives one and the same stream to every seed from here up."""


class JagsFailure(SamplingError):
    """In JAGS' own words."""


@dataclass(frozen=True)
class JagsJob:
    text: str
    data: Values
    inits: Values
    seed: int
    glm: bool = False
    """Whether the glm module may sample in blocks. Its distributions are always available."""
    pseudo_deviances: list[str] = field(default_factory=list)
    """What JAGS counts in its deviance, but the model does not."""
    read_out: list[str] = field(default_factory=list)
    """Variables to hand over besides the unknowns, because only JAGS can compute them."""
