"""Each further structure, and their combinations, on data so small that the priors matter: the
native engine and JAGS' tuned forms against model.bug itself. Item models take turns."""

from itertools import cycle

import pytest

from tests.engines.agreement import (
    LIMIT,
    largest_z,
    native_draws,
    plain_draws,
    prior_draws,
    tiny_model,
    tuned_draws,
)
from tests.structures import CASES, COMBINED, COMBINED_ON_JAGS

pytestmark = pytest.mark.slow
SPECS = {name: case.spec for name, case in CASES.items()} | COMBINED | COMBINED_ON_JAGS
SPECS["dif_anchors"] = SPECS["dif_anchors"] | {"dif": {"by": "female", "anchors": "A03"}}
_ITEM_MODELS = ["2pl", "gpcm", "1pl", "3pl", "grm", "2pl", "2pno", "nominal", "rsm", "testlet"]
_LONGER = {"on_parent": 30_000, "levels": 40_000, "products_varying_levels": 40_000}
"""JAGS visits a near mirror image, or a variance near 0, so seldom in these that a shorter run
understates its own error."""


@pytest.mark.parametrize(("name", "item_model"), list(zip(SPECS, cycle(_ITEM_MODELS))))
def test_all_samplers_agree(model_of, name, item_model):
    model = tiny_model(model_of, item_model, SPECS[name])
    draws = _LONGER.get(name, 8000)
    plain = plain_draws(model, draws)
    assert largest_z(model, plain, tuned_draws(model, "centred", draws)) < LIMIT
    if name in COMBINED_ON_JAGS:
        # Given the responses, this form has some 20 effective draws in 40,000, too few to know
        # their error. Every fit checks its deviance, so the prior is what could differ.
        pair = (prior_draws(model, form, 20_000) for form in (None, "noncentred"))
    else:
        pair = plain, tuned_draws(model, "noncentred", draws)
    assert largest_z(model, *pair) < LIMIT
    if not model.structure.not_normal:
        assert largest_z(model, plain, native_draws(model, draws)) < LIMIT
