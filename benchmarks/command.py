"""The command line that the side-by-side benchmarks share."""

import argparse
from collections.abc import Callable, Collection


def compare_designs(
    description: str | None,
    designs: Collection[str],
    compare: Callable[[str, float, int], None],
    seconds: float,
) -> None:
    """Calls `compare(design, seconds, seed)` for the designs asked for, or for all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=", ".join(designs))
    parser.add_argument("--seconds", type=float, default=seconds, help="CPU time for each sampler")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for design in arguments.designs or designs:
        compare(design, arguments.seconds, arguments.seed)
