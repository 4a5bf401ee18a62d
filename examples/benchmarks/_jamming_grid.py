"""The conditions of the compound-jamming paper's experiments, and the records of each."""

from typing import NamedTuple

import numpy as np

from skjam.datasets import make_jamming
from skjam.simulation import JAMMERS

JNRS_DB = (0, 2.5, 5, 10, 15, 20, 25, 30)
POWER_RATIOS_DB = (-15, -10, -5, 0, 5, 10, 15, 20, 25)
CANDIDATE_JNRS_DB = (5, 10, 15, 25)
CONVERGENCE_JNRS_DB = (15, 25, 30)


class Condition(NamedTuple):
    jnr_db: float = 15
    power_ratio_db: float = 0
    n_types: int = 4
    most_in_training: int | None = None

    @property
    def name(self):
        return (
            f"jnr{self.jnr_db:g}"
            + (f"-ratio{self.power_ratio_db:+g}" if self.power_ratio_db else "")
            + (f"-types{self.n_types}" if self.n_types < len(JAMMERS) else "")
            + (f"-upto{self.most_in_training}" if self.most_in_training else "")
        )


BY_JNR = [Condition(jnr_db) for jnr_db in JNRS_DB]
BY_POWER_RATIO = [Condition(power_ratio_db=ratio_db) for ratio_db in POWER_RATIOS_DB]
BY_TYPES = [Condition(jnr_db, n_types=n) for jnr_db in CANDIDATE_JNRS_DB for n in (2, 3, 4)]
UNSEEN = [Condition(most_in_training=most) for most in (1, 2, 3)]
CONDITIONS = {each.name: each for each in BY_JNR + BY_POWER_RATIO + BY_TYPES + UNSEEN}


def draw_records(condition, n_train, n_test, seed):
    """Return independent (X, Y) for training, as the paper's extra single types and for testing."""
    protocol = {
        "jnr_db": condition.jnr_db,
        "power_ratio_db": condition.power_ratio_db,
        "jammers": JAMMERS[: condition.n_types],
        "n_clean": 0,
        "echo_snr_db": None,
        "random_state": np.random.default_rng(seed),
    }
    most = condition.most_in_training or condition.n_types
    return (
        make_jamming(n_train, n_jammers=(1, most), **protocol),
        make_jamming(n_train * 3 // 2, n_jammers=1, **protocol),
        make_jamming(n_test, **protocol),
    )
