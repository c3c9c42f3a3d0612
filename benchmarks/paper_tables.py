"""The shipped studies' results beside those of Huang and Wang (2014), as Markdown.

python -m benchmarks.paper_tables STUDY1_DIR STUDY2_DIR
"""

import argparse
from pathlib import Path

import pandas as pd

from mhirt_cli.report.layout import Section, figure, markdown_section
from mhirt_cli.studies.errors import CELL, recovery

PAPER = Path(__file__).with_name("paper_tables.csv")
KEYS = [*CELL, "of"]
TRAITS = {"A": "test1", "B": "test2", "C": "test3"}
LOCATIONS = ("difficulty", "step")


def in_the_paper_s_terms(estimates: pd.DataFrame) -> pd.DataFrame:
    """With a common slope its locations are those of a * theta - b, and in Study 2 its origin is
    the better schools' mean. Only posterior means are converted, so the intervals are of no use."""
    fit = [*CELL, "replication"]
    by_name, table = estimates.set_index([*fit, "name"]), estimates.copy()
    located = table[table["group"].isin(LOCATIONS)]
    trait = located["name"].str.extract(r"\[(.)")[0].map(TRAITS)

    def of_trait(pattern: str, column: str) -> pd.Series:
        keys = pd.MultiIndex.from_frame(located[fit].assign(name=trait.map(pattern.format)))
        return by_name[column].reindex(keys).set_axis(located.index)

    for column in ("true", "mean"):
        slope, effect = of_trait("slope[{}]", column), of_trait("effect[{},lower]", column)
        table.loc[located.index, column] = located[column] * slope.fillna(1) + effect.fillna(0) / 2
    table["of"] = table["group"].replace(dict.fromkeys(LOCATIONS, "location"))
    single = table["group"].isin(["loading", "effect"])
    table.loc[single, "of"] = table["name"].str.replace(r"\[test(.),.*", r" \1", regex=True)
    return table


def ours(folder: Path) -> pd.DataFrame:
    estimates = in_the_paper_s_terms(pd.read_csv(folder / "estimates.csv"))
    persons = pd.read_csv(folder / "persons.csv").rename(columns={"score": "of"})
    checks = pd.read_csv(folder / "checks.csv").rename(columns={"statistic": "of"})
    checks["rejected"] = checks["rejected"].mask(checks["saturated"])
    parts = [persons.set_index(KEYS), checks.set_index(KEYS)]
    return pd.concat([recovery(estimates, "true", KEYS), *parts])


def side_by_side(title: str, both: pd.DataFrame, columns: list[str], style: str) -> Section:
    models = both["model"].unique()
    cells = both.set_index(["condition", "of", "model"])
    pairs = {
        column: cells[column].map(lambda x: figure(x, style))
        + cells[f"{column}_paper"].map(lambda x: f" ({x:{style}})")
        for column in columns
    }
    wanted = [(column, model) for model in models for column in columns]
    wide = pd.DataFrame(pairs).unstack("model")
    rows = pd.MultiIndex.from_frame(both[["condition", "of"]].drop_duplicates())
    wide = wide.reindex(rows)[wanted].fillna("")
    header = [f"{model} {column.replace('rmse', 'RMSE')}" for column, model in wanted]
    return Section(title, ["items", "", *header], wide.reset_index().to_numpy().tolist(), [], 2)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="+", type=Path)
    found = pd.concat(map(ours, parser.parse_args().folders))
    both = pd.read_csv(PAPER).merge(found.reset_index(), on=KEYS, suffixes=("_paper", ""))
    for number, own in both.groupby("table"):
        columns = [
            c for c in ("bias", "rmse", "reliability", "rejected") if own[f"{c}_paper"].count()
        ]
        section = side_by_side(f"Table {number}", own, columns, ".0f" if number == 4 else ".3f")
        print(f"##{markdown_section(section)}\n")


if __name__ == "__main__":
    main()
