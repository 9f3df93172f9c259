"""The hand-fused training of the denoising autoencoder, against plain Keras."""

import numpy as np
import pytest
from scipy.stats import kstest

from prognotype.networks import denoising_autoencoder as network
from prognotype.networks.runtime import prepare_device

WIDTHS = (8, 4, 2)
VALUES = np.random.default_rng(0).normal(size=(30, 25)).astype(np.float32)


@pytest.fixture(autouse=True)
def _device():
    prepare_device()


@pytest.mark.parametrize(("noise", "linear_output"), [(0.3, False), (0.0, True)])
def test_training_equals_keras_on_noisy_inputs_and_clean_targets(noise, linear_output):
    import keras
    import tensorflow as tf

    schedule = network.DenoisingSchedule(
        epochs=3, batch=16, learning_rate=0.01, noise=noise, linear_output=linear_output
    )
    encoder, history = network.train(VALUES, WIDTHS, schedule, seed=5)

    random, noise_source = np.random.default_rng(5).spawn(2)
    layers = [keras.layers.Dense(units, "tanh") for units in (8, 4, 2, 4, 8)]
    model = keras.Sequential(
        [keras.Input((25,)), *layers, keras.layers.Dense(25, None if linear_output else "tanh")]
    )
    model.set_weights([v.numpy() for layer in network.new_network(random, 25, WIDTHS).layers for v in layer])
    adam, losses = keras.optimizers.Adam(0.01), np.zeros(3)
    for epoch in range(3):
        for rows in np.split(random.permutation(30), [16]):
            added = noise * network.NORMAL_QUANTILES[network.random_bits(noise_source, len(rows), 25)]
            with tf.GradientTape() as tape:
                loss = keras.losses.MeanSquaredError()(VALUES[rows], model(VALUES[rows] + added))
            adam.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
            losses[epoch] += loss.numpy() * len(rows) / 30
    np.testing.assert_allclose(history["reconstruction"], losses, rtol=1e-4)
    np.testing.assert_allclose(
        encoder.apply(VALUES), layers[2](layers[1](layers[0](VALUES))).numpy(), atol=1e-4
    )


def test_the_noise_is_normal_and_independent_between_cells():
    noise = network.NORMAL_QUANTILES[network.random_bits(np.random.default_rng(0), 201, 199)]
    assert kstest(noise.ravel(), "norm").pvalue > 0.01
    assert abs(np.corrcoef(noise[:, 1:].ravel(), noise[:, :-1].ravel())[0, 1]) < 0.02
    assert abs(np.corrcoef(noise[1:].ravel(), noise[:-1].ravel())[0, 1]) < 0.02
