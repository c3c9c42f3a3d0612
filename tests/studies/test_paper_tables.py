import pandas as pd

from benchmarks.paper_tables import in_the_paper_s_terms


def test_locations_are_converted_to_the_paper_s_form_and_origin():
    rows = [
        ("1pl", "slope", "slope[test2]", 1, 1.5),
        ("1pl", "difficulty", "difficulty[B01]", 3, 2),
        ("gpcm", "slope", "slope[A01]", 2, 2),
        ("gpcm", "effect", "effect[test1,lower]", -1, -0.5),
        ("gpcm", "step", "step[A01,1]", 1, 1),
    ]
    table = pd.DataFrame(rows, columns=["condition", "group", "name", "true", "mean"])
    table = table.astype({"true": float}).assign(model="m", replication=1)
    found = in_the_paper_s_terms(table)
    assert found["of"].tolist() == ["slope", "location", "slope", "effect 1", "location"]
    assert found["true"].tolist() == [1, 3, 2, -1, 0.5]
    assert found["mean"].tolist() == [1.5, 3, 2, -0.5, 0.75]
