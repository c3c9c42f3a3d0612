"""What a chain that is rebuilt from its checkpoint draws."""

import itertools

import numpy as np
import pytest

from mhirt_cli.engines import worker
from mhirt_cli.engines.choice import prepare_engine
from mhirt_cli.engines.driver import empty_latent_record
from mhirt_cli.engines.native import chain as native_chain
from mhirt_cli.engines.native import tuning
from mhirt_cli.model.catalogue import built_in_text
from mhirt_cli.run.checkpoints import ChainRecord, Checkpoint
from mhirt_cli.run.folder import RunFolder
from tests.engines.agreement import LIMIT, largest_z_of_rows, tiny_model
from tests.fitting import each

BURN_IN = 60


class Stopped(Exception):
    pass


def runner(model, folder):
    """Makes a worker that goes on from the folder, and stops right after so many checkpoints."""
    engine = prepare_engine(model, [np.random.default_rng(1)])
    checkpoint = Checkpoint(RunFolder(folder), 0)

    def make(saves=None):
        count = itertools.count(1)

        def save(record):
            checkpoint.save(record)
            if next(count) == saves:
                raise Stopped

        record = checkpoint.load() or ChainRecord(empty_latent_record(model))
        task = worker.Task(engine.chain(0, record), record, BURN_IN, save)
        return worker.Worker(task, lambda _: None)

    return make


def sampled_by(model_of, engine, name, structure, **spec):
    sampling = {"engine": engine, "burn_in": BURN_IN}
    return tiny_model(model_of, name, structure, sampling=sampling, **spec)


@pytest.mark.parametrize(
    ("name", "structure"),
    [("3pl", "higher_multilevel"), ("testlet", "correlated_multilevel"), ("hcm", "pair")],
)
def test_a_native_chain_stopped_at_every_step_is_the_unbroken_one(
    model_of, tmp_path, monkeypatch, name, structure
):
    monkeypatch.setattr(worker, "_SECONDS_BETWEEN_CHECKPOINTS", (0, 0))
    monkeypatch.setattr(native_chain, "_MOST_SWEEPS_AT_A_TIME", 37)
    # So that the joint trajectory is on.
    monkeypatch.setattr(tuning, "_slowest", lambda draws: float(draws.shape[1] <= 3))
    model = sampled_by(model_of, "native", name, structure)
    unbroken, make = runner(model, tmp_path / "1")(), runner(model, tmp_path / "2")
    wanted = unbroken.draws(0, 200)
    for _ in range(8 + 6):
        with pytest.raises(Stopped):
            make(saves=1).draws(0, 200)
    np.testing.assert_equal((resumed := make(saves=1)).draws(0, 200), wanted)
    ours, theirs = resumed.finish()[0], unbroken.finish()[0]
    np.testing.assert_equal(ours.thinned, theirs.thinned)
    np.testing.assert_equal(vars(ours.moments["theta1"]), vars(theirs.moments["theta1"]))


ONLY_JAGS = built_in_text("2pl").replace("dlnorm(0, 1)", "dgen.gamma(2, 1, 1)")
RETUNED = [
    ("jags", "mine.j2", "one"),
    ("native", "2pl", "one"),
    ("jags", "grm", "one_multilevel"),
    ("jags", "2pl", "higher_multilevel"),
]


@each("engine, name, structure", RETUNED, RETUNED[:2])
def test_a_chain_that_loses_its_tuning_keeps_its_posterior(
    model_of, tmp_path, monkeypatch, engine, name, structure
):
    own = {"files": {"mine.j2": ONLY_JAGS}, "priors": {}} if name == "mine.j2" else {}
    model = sampled_by(model_of, engine, name, structure, **own)
    wanted, make = runner(model, tmp_path / "1")().draws(0, 2000), runner(model, tmp_path / "2")
    for end in range(250, 2001, 250):
        monkeypatch.setattr(native_chain, "_MAKER", f"version {end}")
        traces = (resumed := make()).draws(0, end)
        latent, tally = resumed.finish()
    assert (tally.retunings, latent.count, latent.moments["theta1"].count) == (7, 2000, 2000)
    rows = [np.vstack([t["slope"].T, t["deviance"]]) for t in (traces, wanted)]
    assert largest_z_of_rows(*rows) < LIMIT
    # A stream that began again would repeat its stretch.
    stretches = np.corrcoef(traces["deviance"].reshape(8, -1))
    assert np.abs(np.triu(stretches, 1)).max() < 0.5
    kept = np.array([draw["theta1"] for draw in latent.thinned.values()])
    assert np.abs(kept.mean(axis=0) - latent.moments["theta1"].mean).mean() < 0.15
