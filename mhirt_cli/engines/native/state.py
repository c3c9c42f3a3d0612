"""One chain's state and tuning, as the arrays that the moves work on.

Persons and clusters are on the last axis, so that every loop over them is a vector loop. Arrays
that the tape reads or writes are views of the machine's memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mhirt_cli.arrays import Floats, Ints
from mhirt_cli.engines.native.tape.machine import Machine

# How a cell is transformed for proposals.
PLAIN, LOG = 0, 1
# How a cell follows its trait's origin and unit.
LOCATION, DISTANCE, SCALE, INTERCEPT = 0, 1, 2, 3
# A level's covariance.
FULL, DIAGONAL, FACTOR = 0, 1, 2
# The columns of a random walk's tuning.
STEP, TRIED, ACCEPTED = 0, 1, 2


class Blocks(NamedTuple):
    """The unknowns of the item templates. An update moves many independent blocks at once."""

    updates: Ints
    """Rows of program, first block, end, and a program for the gradient alone."""
    of_items: NDArray[np.bool_]
    """By update."""
    further_turns: Ints
    """One number: how many more the other updates take in a round."""
    sliced: Ints
    """For the cells that are sampled one by one: rows of address, transform, program."""
    first_cell: Ints
    first_entry: Ints
    """Of each block in `root`."""
    address: Ints
    transform: Ints
    slope: Ints
    """For a location that is proposed as slope * location, the slope's cell; or else -1."""
    previous: Ints
    """For a cell that is kept above another, that one; or else -1. Its logarithm is their gap's."""
    lower: Floats
    upper: Floats
    """The priors' fixed bounds on the transformed cells."""
    root: Floats
    """Each block's Cholesky factor of its curvature, with the diagonal inverted."""
    reach: Floats
    """By block: the share of a Newton step that proposals take."""
    turn: Floats
    """By block: how far a trajectory would usually go round a Gaussian's ellipse, in radians."""
    accepted: Floats
    work: Floats
    """Rows by cell, then rows by block."""


class Binary(NamedTuple):
    """Persons' variables that are 0 or 1."""

    columns: Ints
    """Rows of address, and programs by person for the column's prior and for all else."""
    frees: NDArray[np.bool_]
    """Columns by sliced cells: whether the cell can move with the column summed out. A last row
    says whether it can with any."""


class Histograms(NamedTuple):
    grid: int
    """The address of the bins' middles, trait by trait."""
    rows: Ints
    """For each histogram: its address, its size, its first response and their end."""
    cells: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    """By response: its place in `theta`, and which of its item's answers it is."""
    bins: NDArray[np.uint8]
    """By place in `theta`."""


class Persons(NamedTuple):
    theta: Floats
    mean: Floats
    """What clusters and covariates predict."""
    upper: Floats
    """Higher-order traits, which are integrated out and drawn only for the record."""
    address: int
    """Of `theta`."""
    with_gradient: int
    without_gradient: int
    only_gradient: int
    """Programs for the likelihood by person."""
    density: Floats
    likelihood: Floats
    """Those programs' results at the current state, from the person move until the sweep ends."""
    usual_curvature: Floats
    """Of the likelihood, for proposals."""
    curvature: Floats
    pull: Floats
    """exp(pull * theta - curvature * theta^2 / 2) stands in for the likelihood."""
    anchor: Floats
    spread: Floats
    """The usual place of each trait, and its SD. The stand-in is fitted to the two sides of it."""
    valley: Floats
    """NaN, but for a trait that is to be mirrored about it now and then."""
    torn_traits: Ints
    reach: Floats
    accepted: Floats
    root: Floats
    work: Floats


class Within(NamedTuple):
    """The covariance of the traits within clusters, a function of loadings or correlations."""

    program: int
    """Fills `covariance`, and gives the log prior."""
    addresses: Ints
    covariance: Floats
    """Of the first-order traits, then the higher-order ones."""
    precision: Floats
    """Of the first-order traits."""
    directions: Floats
    """In which effects shift the first-order traits, a row for each."""
    moves_means: bool
    """Whether those in use depend on the loadings."""
    scatter: Floats
    steps: Floats
    """Of the walk given the traits: rows of step size, tried, accepted."""
    centre: Floats
    axes: Floats
    """The usual mean of those cells, and a Cholesky factor of their covariance."""
    tilt: Floats
    """A linear term in the transport's walk. It makes up for the stand-in's bias, which would
    otherwise grow against the posterior's width as the root of the sample size."""
    trials: Floats
    """Sums of products of the walk's changes, and in the last column the log ratios they met."""


class Effects(NamedTuple):
    design: Floats
    """Covariates by persons."""
    gram: Floats
    all: Ints
    """The effects' numbers."""
    covariate: Ints
    direction: Ints
    values: Floats
    prior_mean: float
    prior_precision: float


class Levels(NamedTuple):
    """Random effects, from the lowest level up. Lists are padded with -1."""

    kind: Ints
    clusters: Ints
    rows: Ints
    """How many effects each cluster has."""
    regressor: Ints
    direction: Ints
    """Of each row. Regressors rise from 0, which is the constant."""
    cluster: Ints
    design: Floats
    gram: Floats
    """Sums by cluster of the products of regressors."""
    absorbed: Ints
    cross: Floats
    """The effects of covariates that are drawn with the level, and those sums for them."""
    above: Ints
    twin: Ints
    """Each cluster's in the next level, and this level's row for each of that one's."""
    program: int
    """Fills the directions, and gives the log prior of `loadings`."""
    loadings: Ints
    loaded: Ints
    """The addresses of those on a cluster-level trait, and that trait's row."""
    effects: Floats
    covariance: Floats
    precision: Floats
    scatter: Floats
    """The diagonal of the inverse Wishart prior's scale matrix."""
    mixing: Floats
    df: Floats
    half_t_df: float
    """0 if the scale matrix is fixed."""
    half_t_rate: float
    steps: Floats
    sums: Floats
    evidence: Floats
    root: Floats
    work: Floats


class Frame(NamedTuple):
    """The cells that follow the traits' origin and unit, so that the responses see no change."""

    shifts: bool
    rescales: bool
    program: int
    """Their log prior."""
    cells: Ints
    """Rows of address, trait, role, and the address of an intercept's slope."""
    sign: float
    tilt: Floats
    """The usual slope of their log prior and Jacobian in each trait's log unit."""
    stand_in: Floats
    """Rows of pull and curvature: a Gaussian in each trait's mean, in place of their prior."""
    loose: bool
    """Whether some origin cannot move against cluster effects."""
    own_trait: Ints
    """Of each direction; or -1, for one whose effects stay as they are when a unit changes."""
    staying: bool
    """Whether there are any such effects."""
    cross: Floats
    """Sums of products of their part of the means: with the residuals, and with itself."""


class Joint(NamedTuple):
    """The trajectory of persons and blocks together."""

    program: int
    reach: Floats
    """By block."""
    tuning: Floats
    """The share of its own reach that each person takes; the usual number of steps, or 0 for no
    such move; and how many were accepted."""


class State(NamedTuple):
    machine: Machine
    blocks: Blocks
    binary: Binary
    histograms: Histograms
    persons: Persons
    within: Within
    effects: Effects
    levels: Levels
    frame: Frame
    joint: Joint
    matrices: Floats
    """Scratch, for small dense algebra."""
    backup: Floats
    """The structure's part of memory, while a transport is on trial."""
    backup_start: int
    tally: Floats
    """Transports tried and accepted."""
    further_transports: Ints
    """One number: how many more a sweep makes, of the loadings or correlations alone."""
