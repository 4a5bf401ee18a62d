import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from skjam.nn._complex_network import AttentionHead, ComplexNetwork
from skjam.nn._layers import ComplexConvBlock, ComplexLinear, HalfDropout


def random_tensor(rng, *shape):
    return torch.from_numpy(rng.standard_normal(shape, dtype=np.float32))


def as_complex(tensor, axis):
    return torch.complex(*tensor.double().unbind(axis))


def assert_same_values_and_gradients(actual, expected, inputs, rng):
    torch.testing.assert_close(actual, expected.float(), rtol=1e-4, atol=1e-4)
    upstream = random_tensor(rng, *actual.shape)
    torch.testing.assert_close(
        torch.autograd.grad(actual, inputs, upstream),
        torch.autograd.grad(expected, inputs, upstream.double()),
        rtol=1e-3,
        atol=1e-3,
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    batch=st.integers(1, 3),
    length=st.integers(2, 70) | st.just(1500),
    n_in=st.integers(1, 4),
    n_out=st.integers(1, 5),
    kernel_size=st.sampled_from([5, 7, 9, 11]),
)
def test_block_equals_torchs_complex_convolution(batch, length, n_in, n_out, kernel_size):
    rng = np.random.default_rng(length)
    block = ComplexConvBlock(n_in, n_out, kernel_size, rng)
    block.bias.data = random_tensor(rng, 2, n_out)
    x = random_tensor(rng, batch, length, 2, n_in).requires_grad_()

    kernel = block.scale * as_complex(block.weight, 1).permute(2, 1, 0)
    y = functional.conv1d(as_complex(x, 2).mT, kernel, as_complex(block.bias, 0), padding="same")
    parts = [functional.max_pool1d(part.relu(), 2).mT for part in (y.real, y.imag)]

    inputs = [x, block.weight, block.bias]
    assert_same_values_and_gradients(block(x), torch.stack(parts, dim=2), inputs, rng)


def test_dense_layer_equals_torchs_complex_product():
    rng = np.random.default_rng(0)
    layer = ComplexLinear(7, 3, 4, rng)
    layer.weight.data, layer.bias.data = random_tensor(rng, 8, 21), random_tensor(rng, 8)
    x = random_tensor(rng, 5, 7, 2, 3).requires_grad_()
    y = as_complex(x, 2).flatten(1) @ (layer.scale * as_complex(layer.weight.T.view(21, 2, 4), 1))
    expected = torch.cat([y.real, y.imag], dim=1) + layer.bias
    assert_same_values_and_gradients(layer(x), expected, [x, layer.weight, layer.bias], rng)


def test_cached_kernel_spectrum_is_dropped_when_training_resumes():
    rng = np.random.default_rng(0)
    block, x = ComplexConvBlock(2, 2, 5, rng), random_tensor(rng, 1, 32, 2, 2)
    with torch.no_grad():
        before = block.eval()(x)
        block.train().weight *= 2
        torch.testing.assert_close(block.eval()(x), 2 * before)


def test_dropout_drops_half_and_keeps_the_mean():
    dropout, x = HalfDropout(np.random.default_rng(0)), torch.ones(101, 199)
    first, second = dropout(x), dropout(x)
    assert set(first.unique().tolist()) == {0, 2}
    assert first.mean().item() == pytest.approx(1, abs=0.03)
    assert (first == second).float().mean().item() == pytest.approx(0.5, abs=0.02)
    assert dropout.eval()(x) is x


def test_attention_follows_the_papers_equations():
    rng = np.random.default_rng(0)
    head, features = AttentionHead(6, 3, rng), random_tensor(rng, 2, 6)
    head.prototypes = random_tensor(rng, 3, 6)
    for record, label in np.ndindex(2, 3):
        f, prototype = features[record], head.prototypes[label]
        fused = torch.tanh((head.project_features.T @ f) * (head.project_prototypes.T @ prototype))
        weights = head.attend(head.fuse(fused)).exp()
        score = head.weight[label] @ (6 * weights / weights.sum() * f) + head.bias[label]
        torch.testing.assert_close(head(features)[record, label], score)


def test_default_network_has_the_shapes_of_the_papers_table():
    network = ComplexNetwork(
        np.random.default_rng(0),
        n_samples=2000,
        channels=(32, 64, 128, 256),
        n_hidden=256,
        n_outputs=4,
        attention=False,
    )
    records = torch.ones(1, 2000, dtype=torch.complex64)
    early = network.early_features(records)
    assert early.shape == (1, 250, 2, 128)
    assert network.last_block(early).shape == (1, 125, 2, 256)
    assert network.embed(records).shape == (1, 512)
    assert network(records).shape == (1, 4)
