import numpy as np
import pytest

from skjam.io import read_recording


@pytest.fixture
def iq():
    """Samples that every container holds exactly, down to eight bits."""
    pairs = np.random.default_rng(0).integers(-128, 128, (300, 2)) / 128
    return pairs.astype(np.float32).view(np.complex64)[:, 0]


@pytest.fixture
def encode():
    def encode(samples, dtype):
        pairs = np.stack([samples.real, samples.imag], axis=-1).astype(float)
        dtype = np.dtype(dtype)
        if dtype.kind != "f":
            pairs = (pairs + (dtype.kind == "u")) * 2 ** (8 * dtype.itemsize - 1)
        return pairs.astype(dtype)

    return encode


@pytest.fixture
def refused():
    def refused(path, cause, error=ValueError, read=read_recording, **options):
        with pytest.raises(error, match=cause) as caught:
            read(path, **options)
        assert str(caught.value).count(f"{path}") == 1
        assert "\n" not in str(caught.value)

    return refused
