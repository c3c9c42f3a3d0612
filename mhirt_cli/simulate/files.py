"""Saving a simulated data set. No file is ever overwritten."""

from pathlib import Path

from mhirt_cli.errors import InputError, listing
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.simulate.draw import Simulated


def save(simulated: Simulated, out: Path | None) -> list[Path]:
    """The data go where the spec expects them, or under that name in `out`."""
    (file,) = simulated.model.structure.spec.data.file
    folder = RunFolder(out or file.parent)
    tables = {f"{file.stem}_true_{n}.csv": table for n, table in simulated.tables.items()}
    paths = [folder.path / name for name in (file.name, *tables)]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(
            f"mhirt never overwrites a file, and found {listing(taken)}. Delete what you no "
            "longer need, or name another folder with --out."
        )
    save_data(simulated, folder)
    for name, table in tables.items():
        folder.write_table(name, table)
    return paths


def save_data(simulated: Simulated, folder: RunFolder) -> None:
    data = simulated.model.structure.spec.data
    text = simulated.data.to_csv(index=False, lineterminator="\n")
    try:
        folder.write_bytes(data.file[0].name, text.encode(data.encoding or "utf-8"))
    except UnicodeEncodeError as error:
        raise InputError(f"data.encoding: {data.encoding} has no '{text[error.start]}'.") from None


def summary(simulated: Simulated, paths: list[Path]) -> list[str]:
    truth, lines = simulated.truth, []
    if truth.from_priors:
        lines.append(f"Given no value, so drawn from the model: {listing(truth.from_priors)}.")
    if truth.adjusted:
        lines.append(f"Sorted, centred or fixed as the model requires: {listing(truth.adjusted)}.")
    return [*lines, *(f"Wrote {path}" for path in paths)]
