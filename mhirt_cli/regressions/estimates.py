"""One outcome's effects and variances: by regression, or from the latent model's draws."""

import numpy as np
import pandas as pd

from mhirt_cli.arrays import Floats
from mhirt_cli.data.designs import dependent_columns
from mhirt_cli.errors import InputError
from mhirt_cli.model.anchoring.names import SD
from mhirt_cli.regressions.design import Design
from mhirt_cli.regressions.regression import explained, pooled, regress
from mhirt_cli.run.saved import Run

VARIANCES = ("variance within", "variance between", "ICC", "R2 of persons", "R2 of clusters")

type Variances = tuple[Floats, Floats]
"""Within and between clusters, by set or by draw."""


def observed_estimates(values: Floats, design: Design) -> pd.DataFrame:
    """`values` are sets by persons."""
    present = ~np.isnan(values[0])
    values, matrix, cluster = values[:, present], design.matrix[present], design.cluster[present]
    if len(tied := dependent_columns(matrix - matrix[0])):
        raise InputError(
            f"Among the persons who have scores, '{design.names[tied[0]]}' is constant or "
            "follows from the others. Leave it out with --covariates."
        )
    fits = [regress(outcome, matrix, cluster) for outcome in values]
    nulls = [regress(y, matrix[:, :0], cluster) for y in values] if design.names else fits
    effects = np.array([fit.effects[1:] for fit in fits]) / design.units
    errors = np.array([fit.errors[1:] for fit in fits]) / design.units
    estimate, error, reach = pooled(effects, errors, design.degrees_of_freedom)
    columns = {"estimate": estimate, "se": error}
    columns |= {"lower": estimate - reach, "upper": estimate + reach}
    model, null = (np.array([(fit.within, fit.between) for fit in own]).T for own in (fits, nulls))
    shares = pd.DataFrame(_shares((model[0], model[1]), (null[0], null[1]), design)).mean()
    return pd.concat([pd.DataFrame(columns, design.names), shares.to_frame("estimate")])


def latent_estimates(run: Run, trait: str, design: Design) -> pd.DataFrame:
    """The null model's variances come from this same fit, since each fit has its own scale."""
    clusters, sd = run.structure["clusters"][0], run.record["scores"]["sd"][trait]
    draws = {name: _effect(run, trait, name) / sd for name in design.names}
    icc = run.draws(f"icc[{clusters},{trait}]")
    within = (_residual_sd(run, trait) / sd) ** 2 * np.ones_like(icc)
    model = null = within, within * icc / (1 - icc)
    if design.names:
        total = (model[0] + model[1]) / (1 - run.draws(f"r2[{trait}]"))
        share = run.draws(f"icc_unconditional[{clusters},{trait}]")
        null = total * (1 - share), total * share
    table = pd.DataFrame(
        {n: own.ravel() for n, own in (draws | _shares(model, null, design)).items()}
    )
    columns = {"estimate": table.mean(), "se": table.std().where(table.nunique() > 1)}
    return pd.DataFrame(columns | {"lower": table.quantile(0.025), "upper": table.quantile(0.975)})


def _effect(run: Run, trait: str, covariate: str) -> Floats:
    """On the second-order trait, it is the projection of the children's on their loadings."""
    if trait in (children := run.structure["traits"]):
        return run.draws(f"effect[{trait},{covariate}]")
    loadings = np.array([run.draws(f"loading[{child},{trait}]") for child in children])
    effects = [_effect(run, child, covariate) / _residual_sd(run, child) for child in children]
    return (loadings * effects).sum(axis=0) / (loadings**2).sum(axis=0)


def _residual_sd(run: Run, trait: str) -> Floats | float:
    if not run.structure["rescaled"] or trait not in run.structure["traits"]:
        return 1
    if f"sd[{trait}]" in run.estimates.index:
        return run.draws(f"sd[{trait}]")
    return run.fitted.draws[SD][0, run.structure["traits"].index(trait)]


def _shares(model: Variances, null: Variances, design: Design) -> dict[str, Floats]:
    within, between = model
    values = [within, between, between / (within + between)]
    values += [explained(within, between, null, size) for size in (1, design.size) if design.names]
    return dict(zip(VARIANCES, values, strict=False))
