import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skjam.nn._augmentation import Augmenter
from skjam.nn._plain_noise import Noise

KINDS = ("time_shift", "frequency_shift", "random_phase", "add_noise", "mix_records")
BINS = [10, 50, 90, 130]
TONES = np.exp(2j * np.pi * np.outer(BINS, np.arange(256)) / 256)
LABELS = np.resize(np.eye(4, dtype=int), (200, 4))


def tones(labels):
    return (labels @ TONES / np.sqrt(np.maximum(labels.sum(1, keepdims=True), 1))).astype("c8")


def augment(batch, labels=LABELS, progress=0, seed=0, **switches):
    switches = dict.fromkeys(KINDS, False) | switches
    augmenter = Augmenter(np.random.default_rng(seed), 256, not batch.imag.any(), **switches)
    return augmenter(batch.copy(), labels, progress)


def spectrum(batch):
    return np.abs(np.fft.fft(batch) / 256) ** 2


@pytest.mark.parametrize("kind", [None, *KINDS])
def test_each_kind_is_switchable(kind):
    batch, _ = augment(tones(LABELS), **({kind: 0.5} if kind else {}))
    assert np.allclose(batch, tones(LABELS), atol=1e-5) == (kind is None)
    np.testing.assert_allclose(spectrum(batch).sum(axis=1), 1, rtol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 2**32))
def test_default_kinds_leave_exactly_the_labelled_carriers(seed):
    labels = np.random.default_rng(seed).integers(2, size=(32, 4))
    switches = dict.fromkeys(KINDS, True) | {"frequency_shift": 0}
    batch, mixed = augment(tones(labels), labels, seed=seed, **switches)
    np.testing.assert_array_equal(spectrum(batch)[:, BINS] > 0.04, mixed)
    assert (mixed >= labels).all()


def test_sums_reach_every_size_and_leave_clean_records_out():
    labels = np.vstack([LABELS, np.zeros((50, 4), int)])
    batch = tones(labels)
    batch[200:] = 1
    batch, mixed = augment(batch, labels, mix_records=True)
    assert set(mixed[:200].sum(axis=1)) == {1, 2, 3, 4}
    assert not mixed[200:].any()
    assert spectrum(batch)[:200, 0].max() < 1e-9


def test_sums_and_noise_have_faded_by_the_end():
    batch, labels = augment(tones(LABELS), progress=1, mix_records=True, add_noise=True)
    np.testing.assert_allclose(batch, tones(LABELS), atol=1e-5)
    np.testing.assert_array_equal(labels, LABELS)


def test_shifts_stay_within_their_limits():
    impulses = np.zeros((200, 256), "c8")
    impulses[:, 100] = 1j
    places = np.abs(augment(impulses, time_shift=True)[0]).argmax(axis=1)
    assert (places.min(), places.max()) == (84, 116)
    moved = spectrum(augment(tones(LABELS[[1] * 200]), frequency_shift=1 / 32)[0]).argmax(axis=1)
    assert (moved.min(), moved.max()) == (42, 58)


def test_real_signals_stay_real():
    switches = dict.fromkeys(KINDS, True) | {"frequency_shift": 0}
    noises = [Noise(np.random.default_rng(0), 256, is_real=True)]
    batch, _ = augment(tones(LABELS).real.astype("c8"), unlabelled_noises=noises, **switches)
    assert len(batch) == 201
    assert not batch.imag.any()
