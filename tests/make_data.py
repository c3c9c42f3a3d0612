"""Writes the simulated files in configs/data and tests/references: python -m tests.make_data"""

from pathlib import Path

import pandas as pd

from tests.simulation import simulate

ROOT = Path(__file__).parents[1]
MATHS = {"number": 0.85, "geometry": 0.8, "statistics": 0.7}
CLIMATE = {"belonging": 0.8, "fairness": 0.7, "anxiety": -0.6}


def tables():
    effects = {"female": -0.2, "ses": 0.3, "private": 0.4}
    shared = {"clusters": 30, "variance": 0.4, "slope": 1.4, "spread": 1.3}
    maths = simulate("2pl", 1, MATHS, items=8, size=12, effects=effects, **shared).table
    climate = simulate("grm", 2, CLIMATE, items=4, size=10, **shared).table
    ratings = climate.filter(regex=r"^[BFA]\d") + 1
    climate = climate[["pupil", "school"]].join(ratings.assign(B04=5 - ratings["B04"]))

    choice = simulate("3pl", 3, items=8, answered=6, size=15, **shared).table
    written = simulate("gpcm", 3, items=4, categories=3, size=15, **shared).table
    options = choice.filter(regex=r"^A\d").apply(lambda item: item.map({0: "A", 1: "C"}))
    points = written.filter(regex=r"^A\d").apply(lambda item: item.map({0: 70, 1: 10, 2: 20}))
    points.iloc[::37, 0], points.iloc[::41, 3] = 99, 96
    booklets = choice[["pupil", "school"]].join(
        [options.add_prefix("MC_"), points.add_prefix("CR_")]
    )
    booklets.columns = booklets.columns.str.replace("_A", "")
    items = pd.DataFrame({"item": booklets.columns[2:]})
    items["type"], items["domain"] = items["item"].str[:2], "Science"
    items["key"] = items["type"].map({"MC": "C"})

    def reference(model, seed, **design):
        table = simulate(model, seed, spread=1.2, slope=1.3, **design).table
        return table.drop(columns=["ses"])

    return {
        "configs/data/maths.csv": maths,
        "configs/data/climate.csv": climate,
        "configs/data/booklets.csv": booklets,
        "configs/data/booklet_items.csv": items,
        "tests/references/binary.csv": reference("2pl", 4, size=25),
        "tests/references/ordered.csv": reference("gpcm", 5, items=5, categories=3, size=20),
        "tests/references/schools.csv": reference(
            "1pl", 6, items=10, clusters=40, variance=0.5, effects={"female": -0.4, "private": 0.6}
        ),
    }


if __name__ == "__main__":
    for path, table in tables().items():
        table.to_csv(ROOT / path, index=False)
