"""A model and the folder that its run has to itself: a new one, or one to go on with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mhirt_cli.data.dataset import load_dataset
from mhirt_cli.errors import DiskError, InputError, SamplingError
from mhirt_cli.model.build import Model, build_model
from mhirt_cli.model.form import make_form
from mhirt_cli.model.load import checked
from mhirt_cli.run.claims import earlier_run_folder, new_run_folder, resume_note
from mhirt_cli.run.folder import RunFolder
from mhirt_cli.run.identity import Identity, require_unedited_copy
from mhirt_cli.run.memory import shortage
from mhirt_cli.spec.loader import load_spec


@contextmanager
def new_run(
    spec: Path, out: Path | None, edited: Path | None, **options: Any
) -> Iterator[tuple[Model, RunFolder]]:
    """Options that are not None replace the spec's `sampling` settings."""
    model = _model_with_room(spec, edited, options)
    identity = Identity.of(spec, model)
    with new_run_folder(spec, out) as folder, _running(identity, spec, folder, edited, options):
        yield model, folder


@contextmanager
def resumed_run(
    spec: Path, out: Path | None, edited: Path | None, **options: Any
) -> Iterator[tuple[Model, RunFolder]]:
    """The run's own options stand in for those that are None."""
    with earlier_run_folder(spec, out) as folder:
        plain = load_spec(spec, variant=options.get("variant"))
        earlier = Identity.read(folder).continued_with(plain)
        options = earlier.options | {k: value for k, value in options.items() if value is not None}
        earlier.require_same_inputs(plain, {k: v for k, v in options.items() if k != "variant"})
        model = _model_with_room(spec, edited, options)
        earlier.require_same_model(now := Identity.of(spec, model))
        require_unedited_copy(folder, model)
        with _running(now, spec, folder, edited, options):
            yield model, folder


def _model_with_room(path: Path, edited: Path | None, options: dict[str, Any]) -> Model:
    spec = load_spec(path, edited, **options)
    form = make_form(spec, load_dataset(spec))
    if problem := shortage(spec.sampling, form.dataset):
        raise InputError(problem)
    return checked(build_model(form))


@contextmanager
def _running(
    identity: Identity, spec: Path, folder: RunFolder, edited: Path | None, options: dict[str, Any]
) -> Iterator[None]:
    """`--iterations` is remembered until the run has that length."""
    aim = {"iterations": options.get("iterations")}
    replace(identity, options=identity.options | aim).write(folder)
    try:
        yield
        identity.write(folder)
    except (KeyboardInterrupt, MemoryError, DiskError, SamplingError) as error:
        error.add_note(resume_note(spec, folder.path, edited))
        raise
