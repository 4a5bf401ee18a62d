import numpy as np
import pytest


@pytest.fixture
def make_tones():
    def make(Y, seed):
        """Return noise plus a tone of random phase for each of the three labels that is on."""
        rng = np.random.default_rng(seed)
        tones = np.exp(2j * np.pi * np.outer([-0.3, 0.05, 0.25], np.arange(256)))
        phases = np.exp(2j * np.pi * rng.random(np.shape(Y)))
        return 2 * (Y * phases) @ tones + rng.normal(size=(len(Y), 512)).view(complex)

    return make
