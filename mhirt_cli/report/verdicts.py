"""A run in plain words: has it converged, does the model fit, and what to do next."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import pandas as pd

from mhirt_cli.errors import listing
from mhirt_cli.run.saved import Run
from mhirt_cli.spec.schema import Sampling

_NOTABLE_SHARE = 0.05
_MISFITS = {
    "group_mean_sd": (
        "The clusters' mean scores do not vary as the model expects ({}).",
        "Give the clusters random effects if they have none; otherwise look for outlying ones.",
    ),
    "chi_square": (
        "Raw scores are not distributed as the model expects ({}).",
        "Try a more flexible item model, or covariates for groups that differ widely.",
    ),
    "reproduced_correlation": (
        "The structure does not explain the traits' correlations ({}).",
        "Remove `governs` and `predictors`, and compare with correlated traits.",
    ),
    "item_fit": (
        "Some items do not follow their curves: {}.",
        "Check the keys of the misfitting items, or give them a more flexible model.",
    ),
    "odds_ratio_max": (
        "Some pairs of items are not related as their traits explain: {}.",
        "If those pairs share a stimulus or wording, try `testlet`, or merge each into one item.",
    ),
    "odds_ratio_spread": (
        "The items of {} share more than one trait explains.",
        "If the figure of odds ratios shows blocks, split the trait by them, and compare.",
    ),
}


@dataclass(frozen=True)
class Verdict:
    status: Literal["good", "doubtful", "bad"]
    headline: str
    detail: str
    advice: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join([self.headline, self.detail, *self.advice])


def convergence_verdict(record: Mapping[str, Any]) -> Verdict:
    state, usual = record["convergence"], Sampling()
    figures = (
        f"Largest R-hat {state['rhat']:.4f} ({state['rhat_of']}; target {state['rhat_target']:g}), "
        f"smallest bulk ESS {int(state['ess']):,} ({state['ess_of']}; target "
        f"{state['ess_target']:,})."
    )
    if not record["converged"]:
        ending, fix = (
            ("the fixed length", "Raise or remove sampling.iterations")
            if record["fixed_length"]
            else ("the cap", "Raise sampling.max_iterations")
        )
        return Verdict(
            "bad",
            f"NOT CONVERGED at {ending} of {record['iterations']:,} iterations a chain.",
            f"{figures} Do not report these numbers.",
            (f"{fix}, and go on with --resume.",),
        )
    if state["rhat_target"] > usual.rhat or state["ess_target"] < usual.ess:
        advice = f"To publish, use the defaults: R-hat {usual.rhat} and ESS {usual.ess}."
        headline = "Converged to the coarser precision that the spec asks for."
        return Verdict("doubtful", headline, figures, (advice,))
    return Verdict("good", "Converged.", figures)


def fit_verdict(run: Run) -> Verdict:
    checks = [check for check in run.record["ppmc"] if not check["saturated"]]
    if not checks:
        return Verdict("doubtful", "Fit not checked.", run.record["unavailable"]["ppmc"])
    if not run.converged:
        return Verdict("doubtful", "Fit unknown.", "The checks count once the run has converged.")
    failed: dict[str, list[str]] = {}
    for check in (check for check in checks if check["misfit"]):
        failed.setdefault(check["statistic"], []).extend(_culprits(run, check))
    if not failed:
        return Verdict("good", "No misfit found.", f"All {len(checks)} predictive checks pass.")
    if run.structure["fixed_distribution"] and "chi_square" in failed:
        detail = (
            "The checks draw persons from the mean and SD under `fixed`. If that is only a wide "
            "prior, they do not apply."
        )
        return Verdict("doubtful", "The persons do not have the fixed distribution.", detail)
    count = sum(check["misfit"] for check in checks)
    return Verdict(
        "bad",
        f"Misfit in {count} of {len(checks)} predictive checks.",
        " ".join(_MISFITS[name][0].format(listing(of, 6)) for name, of in failed.items()),
        tuple(_MISFITS[name][1] for name in failed),
    )


def next_steps(run: Run) -> list[str]:
    advice = [*convergence_verdict(run.record).advice, *fit_verdict(run).advice]
    if not run.converged:
        return advice
    advice.append("Set this model against others: list `variants` in the spec, or `mhirt compare`.")
    advice.append("Analyse groups with plausible_values.csv; scores.csv is for individuals.")
    if run.structure["levels"] and run.structure["usual"] and not run.structure["edited"]:
        advice.append("`mhirt hlm` puts the usual multilevel regressions beside this model.")
    return advice


def displaced_origin_warnings(run: Run) -> Iterator[str]:
    """The model has no grand intercept, so locations whose prior has a fixed mean can pull every
    cluster's effect one way. Their variance is taken around 0, and so counts that shift."""
    for level, trait in product(run.structure["levels"], run.structure["traits"]):
        if run.converged and (name := f"cov[{level},{trait},{trait}]") in run.estimates.index:
            shift = run.effects_of(level).get(trait, pd.Series(0)).mean()
            if (share := shift**2 / run.estimates["mean"][name]) > _NOTABLE_SHARE:
                yield (
                    f"Warning: the clusters' effects on {trait} average {shift:.2f}, not 0, which "
                    f"makes up {share:.0%} of their variance and inflates the ICC. The items are "
                    "far from where their prior puts them. Before reporting these, fit again with "
                    "a prior whose mean is estimated, like the default for difficulties and steps."
                )


def low_icc_warnings(run: Run) -> Iterator[str]:
    """Both ICCs count what covariates predict. Only the raw scores' has measurement error in it."""
    if not (run.structure["usual"] and run.structure["levels"]):
        return
    family = "icc_unconditional" if run.record["covariates"] else "icc"
    for trait, raw in run.record["raw_icc"].items():
        if (name := f"{family}[{run.structure['clusters'][0]},{trait}]") in run.estimates.index:
            ours = run.estimates.loc[name].to_dict()
            yield from low_icc_warning(trait, ours["mean"], ours["q97.5"], raw)


def low_icc_warning(trait: str, mean: float, upper: float, raw: float) -> list[str]:
    return [
        f"Warning: the ICC of {trait}, {mean:.3f} (upper limit {upper:.3f}), is clearly below that "
        f"of its raw scores, {raw:.3f}. Measurement error should make theirs the smaller. Before "
        "reporting it, check the convergence, the prior of `cov`, and whether a few items, or the "
        "booklets, differ by cluster."
    ] * bool(upper < raw)


def _culprits(run: Run, check: Mapping[str, Any]) -> list[str]:
    if check["statistic"] == "item_fit":
        items = run.items.query("misfit")
        return list(items.sort_values("fit_z", ascending=False)["item"])
    if check["statistic"] == "odds_ratio_max":
        pairs = run.item_pairs.query("misfit").sort_values("z", key=abs, ascending=False)
        return list(pairs["item"] + " with " + pairs["other"])
    return [check["of"]]
