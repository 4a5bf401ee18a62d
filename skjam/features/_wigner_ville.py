"""The full Wigner-Ville distribution."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import product
from typing import Any, cast

import numpy as np
from joblib import effective_n_jobs
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from skjam._validation import Records, check_number

# The lag products of one block of instants stay in the CPU's cache until they are transformed.
_CELLS_PER_BLOCK = 2**17
_SAMPLES_PER_BATCH = 2**15
_THREADED_BYTES = 2**22
# Products of larger samples, summed over the lags, would overflow single precision.
_LARGEST_SAMPLE = 1e15


def wigner_ville(
    X: ArrayLike,
    *,
    n_frequencies: int | None = None,
    n_jobs: int | None = None,
    max_bytes: int = 2**31,
) -> NDArray[np.float32]:
    """Compute the Wigner-Ville distribution of each record over the whole complex band.

    Records are interpolated by two, so nothing aliases between -0.5 and 0.5 cycles per sample.

    Parameters
    ----------
    X : array-like of shape (n_records, n_samples)
        Complex records; real ``(n, L, 2)`` and ``(n, 2, L)`` arrays are read as I and Q.
    n_frequencies : int, optional
        Number of frequency bins. The default, ``2 * n_samples``, holds every lag and so loses
        nothing. Fewer bins keep lags up to ``n_frequencies / 2`` samples, which smooths the
        distribution along frequency.
    n_jobs : int, optional
        Number of threads; -1 uses every core. The default is one for a small result, where
        starting threads would cost more than it saves, and else every core. The result is the same.
    max_bytes : int, default=2**31
        Largest result to attempt. The result grows with the square of the record length, so a
        long record is refused before it exhausts memory. The default admits 64 records of 2,048
        samples, or one of 16,384.

    Returns
    -------
    distribution : float32 ndarray of shape (n_records, n_samples, n_frequencies)
        Energy per cell: the sum over the last axis is ``abs(X) ** 2``. That axis ascends through
        ``np.fft.fftshift(np.fft.fftfreq(n_frequencies))`` cycles per sample.

    See Also
    --------
    WVDAutoTerm : The occupied part only, without cross terms, for records of any length.

    Examples
    --------
    >>> import numpy as np
    >>> from skjam.features import wigner_ville
    >>> tone = np.exp(2j * np.pi * -0.375 * np.arange(64))
    >>> distribution = wigner_ville(tone[None])
    >>> distribution.shape
    (1, 64, 128)
    >>> frequencies = np.fft.fftshift(np.fft.fftfreq(128))
    >>> float(frequencies[distribution[0, 32].argmax()])
    -0.375
    """
    records = Records(X)
    n_samples = records.n_samples
    if n_frequencies is None:
        n_frequencies = 2 * n_samples
    check_number("n_frequencies", n_frequencies, at_least=1, integer=True)
    check_number("max_bytes", max_bytes, above=0)
    if n_jobs is not None:
        check_number("n_jobs", n_jobs, integer=True)
    n_frequencies = int(n_frequencies)
    n_bytes = 4 * len(records) * n_samples * n_frequencies
    if n_bytes > max_bytes:
        raise ValueError(
            f"The distribution of {len(records)} record(s) of {n_samples} samples needs "
            f"{n_bytes / 2**30:.3g} GiB of memory, more than max_bytes={max_bytes}. Pass fewer "
            "records, lower n_frequencies, raise max_bytes, or use WVDAutoTerm."
        )

    n_threads = effective_n_jobs(-1 if n_jobs is None and n_bytes > _THREADED_BYTES else n_jobs)
    distribution = np.empty((len(records), n_samples, n_frequencies), np.float32)
    for rows in records.batches(_SAMPLES_PER_BATCH):
        block = records[rows]
        if np.abs(block).max() > _LARGEST_SAMPLE:
            raise ValueError(
                f"X holds samples above {_LARGEST_SAMPLE:g}, too large to square in float32. "
                "Scale the records down."
            )
        _fill_distribution(_interpolate_by_two(block), distribution[rows], n_threads)
    return distribution


def _interpolate_by_two(records: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Insert the band-limited value between each two samples, taking silence outside the record."""
    n_samples = records.shape[1]
    n_fft = fft.next_fast_len(2 * n_samples)
    halfway = fft.ifft(fft.fft(records, n_fft) * _half_sample_advance(n_fft))
    doubled = np.empty((len(records), 2 * n_samples - 1), np.complex64)
    doubled[:, ::2] = records
    doubled[:, 1::2] = halfway[:, : n_samples - 1]
    return doubled


@lru_cache(maxsize=4)
def _half_sample_advance(n_fft: int) -> NDArray[np.complex64]:
    return fft.fft(np.sinc(fft.fftfreq(n_fft, 1 / n_fft) + 0.5)).astype(np.complex64)


def _fill_distribution(
    doubled: NDArray[np.complex64], out: NDArray[np.float32], n_threads: int
) -> None:
    """Write the distribution of records interpolated by two into ``out``."""
    n_records, n_samples, n_frequencies = out.shape
    # Negative lags are the conjugates of positive ones, which is what an inverse real FFT assumes.
    n_lags = n_frequencies // 2 + 1
    length = doubled.shape[1]
    # Shifting the signal up by half the band puts the bins in ascending order at no cost.
    shift = np.exp(1j * np.pi * (n_frequencies // 2) / n_frequencies * np.arange(length))
    padded = np.zeros((2, n_records, length + n_lags - 1), np.complex64)
    shifted = doubled * shift.astype(np.complex64)
    padded[0, :, :length] = shifted[:, ::-1]
    padded[1, :, :length] = shifted.conj()
    # A reversed copy makes both factors run forwards in memory, which vectorises the product.
    windows = sliding_window_view(padded, n_lags, axis=2)
    earlier, later = windows[0, :, ::-2], windows[1, :, ::2]

    n_instants = min(n_samples, max(8, _CELLS_PER_BLOCK // n_frequencies))
    n_together = max(1, _CELLS_PER_BLOCK // (n_instants * n_frequencies))
    corners = list(product(range(0, n_records, n_together), range(0, n_samples, n_instants)))

    def fill(corners: list[tuple[int, int]]) -> None:
        buffer = np.empty((min(n_together, n_records), n_instants, n_lags), np.complex64)
        for first, start in corners:
            block = np.s_[first : first + n_together, start : start + n_instants]
            products = buffer[: n_records - first, : n_samples - start]
            np.multiply(earlier[block], later[block], out=products)
            # NumPy's FFT can write in place, in single precision too, whatever its stubs say.
            np.fft.irfft(products, n_frequencies, out=cast(Any, out[block]))

    if n_threads == 1:
        fill(corners)
        return
    # joblib's own pool takes longer to start than a short record takes to transform.
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(fill, (corners[thread::n_threads] for thread in range(n_threads))))
