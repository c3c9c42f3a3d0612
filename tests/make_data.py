"""Writes the simulated files in tests/references: python -m tests.make_data"""

from pathlib import Path

from tests.simulation import simulate

ROOT = Path(__file__).parents[1]


def tables():
    def reference(model, seed, **design):
        table = simulate(model, seed, spread=1.2, slope=1.3, **design).table
        return table.drop(columns=["ses"])

    return {
        "tests/references/binary.csv": reference("2pl", 4, size=25),
        "tests/references/ordered.csv": reference("gpcm", 5, items=5, categories=3, size=20),
        "tests/references/schools.csv": reference(
            "1pl", 6, items=10, clusters=40, variance=0.5, effects={"female": -0.4, "private": 0.6}
        ),
    }


if __name__ == "__main__":
    for path, table in tables().items():
        table.to_csv(ROOT / path, index=False)
