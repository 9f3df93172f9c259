"""The tuned training loops against the same networks written plainly, with autodiff and Keras' optimisers."""

import numpy as np
import pytest
import tensorflow as tf

from prognotype.core.cohort import Outcome
from prognotype.core.errors import InputError
from prognotype.networks import baseline_autoencoder, compact, survival_autoencoder
from prognotype.networks.runtime import prepare_device
from prognotype.networks.weights import glorot

RANDOM = np.random.default_rng(0)
X = RANDOM.random((14, 9), dtype=np.float32)
OUTCOME = Outcome(RANDOM.integers(1, 8, 14).astype(float), RANDOM.random(14) < 0.7)
SHAPES = [(9, 6), (6, 3), (3, 6), (6, 9)]


def plain_layers(random, shapes):
    return [(tf.Variable(glorot(random, *shape)), tf.Variable(tf.zeros(shape[1]))) for shape in shapes]


def descend(optimiser, variables, loss):
    with tf.GradientTape() as tape:
        value = loss()
    optimiser.apply_gradients(
        zip(tape.gradient(value, variables, unconnected_gradients="zero"), variables, strict=True)
    )
    return float(value)


def plain_cox(risk, outcome):
    at_risk = (outcome.time >= outcome.time[:, None]).astype(np.float32)
    return tf.reduce_sum((tf.math.log(tf.linalg.matvec(at_risk, tf.exp(risk))) - risk)[outcome.event])


def assert_same_layers(stack, layers):
    for weight, bias, (plain_weight, plain_bias) in zip(stack.weights, stack.biases, layers, strict=False):
        np.testing.assert_allclose(weight, plain_weight, atol=2e-5)
        np.testing.assert_allclose(bias, plain_bias, atol=2e-5)


def through(values, layers):
    for weight, bias in layers:
        values = tf.sigmoid(values @ weight + bias)
    return values


def plain_owens(objective, epochs):
    random = np.random.default_rng(3)
    shapes = SHAPES + [(3, 1)] * bool(objective.survival)

    def error():
        return tf.reduce_mean((X - through(X, layers[:4])) ** 2)

    def penalty(spared):
        return objective.penalty * sum(
            tf.reduce_sum(abs(w)) for n, (w, _) in enumerate(layers) if n not in spared
        )

    def loss():
        codes = through(X, layers[:2])
        total = objective.reconstruction * error() + penalty([] if objective.penalise_first_decoder else [2])
        if objective.survival:
            total += objective.survival * plain_cox((codes @ layers[4][0] + layers[4][1])[:, 0], OUTCOME)
        if objective.clustering:
            gap = (codes - centroids[labels]) ** 2 - (codes - centroids[1 - labels]) ** 2
            total += objective.clustering * tf.reduce_mean(tf.reduce_sum(gap, axis=1))
        return total

    def assign(codes):
        return np.linalg.norm(codes[:, None] - centroids, axis=2).argmin(axis=1)

    layers, centroids = plain_layers(random, shapes), None
    if objective.clustering:
        descend(tf.keras.optimizers.Adam(0.01), tf.nest.flatten(layers), lambda: error() + penalty([4]))
        codes = through(X, layers[:2]).numpy()
        centroids = codes[list(divmod(np.linalg.norm(codes[:, None] - codes, axis=2).argmax(), len(X)))]
        labels, layers = assign(codes), plain_layers(random, shapes)
    optimiser, totals = tf.keras.optimizers.Adam(0.01), []
    for _ in range(epochs):
        totals.append(descend(optimiser, tf.nest.flatten(layers), loss))
        codes = through(X, layers[:2]).numpy()
        if objective.clustering:
            centroids = np.array([codes[labels == cluster].mean(axis=0) for cluster in (0, 1)])
            labels = assign(codes)
    return layers, codes, centroids, totals


@pytest.mark.parametrize(
    "objective",
    [
        survival_autoencoder.Objective(0.25, 0.0, 0.75, 0.001),
        survival_autoencoder.Objective(0.25, 0.75, 0.0, 0.001, penalise_first_decoder=False),
        survival_autoencoder.Objective(0.25, 0.5, 0.25, 0.001),
    ],
    ids=["rc", "rs", "rsc"],
)
def test_full_batch_training_equals_plain_adam(objective):
    schedule = survival_autoencoder.SurvivalSchedule(epochs=5, learning_rate=0.01, k=2, restart=True)
    fit = survival_autoencoder.train(X, OUTCOME, (6, 3), objective, schedule, seed=3)
    layers, codes, centroids, totals = plain_owens(objective, epochs=5)
    assert_same_layers(fit.encoder, layers)
    np.testing.assert_allclose(fit.history["total"], totals, rtol=1e-4)
    np.testing.assert_allclose(fit.encoder.apply(X), codes, atol=1e-5)
    if objective.clustering:
        np.testing.assert_allclose(fit.centroids, centroids, atol=1e-5)
        assert len(fit.history["silhouette"]) == 5
    if objective.survival:
        np.testing.assert_allclose(fit.head, layers[4][0][:, 0], atol=2e-5)


@pytest.mark.parametrize("loss", ["bce", "mse"])
def test_one_patient_steps_equal_plain_sgd_with_dropout(loss):
    rule = baseline_autoencoder.Rule(
        loss, learning_rate=0.002, dropout=0.3, penalty=0.05, activity_penalty=0.02
    )
    stack, history = baseline_autoencoder.train(X, (6, 3), rule, epochs=2, seed=3)

    random = np.random.default_rng(3)
    layers, optimiser = plain_layers(random, SHAPES), tf.keras.optimizers.SGD(0.002)

    def plain_loss():
        values, total = patient, 0.0
        for number, (weight, bias) in enumerate(layers):
            values = tf.tanh(values @ weight + bias)
            total += 0.05 * tf.reduce_sum(abs(weight)) + 0.02 * tf.reduce_sum(values**2)
            if number < 3:
                values *= kept[number][step].astype(np.float32) / 0.7
        return (
            total
            + tf.keras.losses.get({"bce": "binary_crossentropy", "mse": "mse"}[loss])(patient, values)[0]
        )

    for _ in range(2):
        order = random.permutation(len(X))
        kept = [random.random((len(X), units), dtype=np.float32) >= 0.3 for units in (6, 3, 6)]
        for step in range(len(X)):
            patient = X[order[[step]]]
            descend(optimiser, tf.nest.flatten(layers), plain_loss)
    assert_same_layers(stack, layers)
    assert history["penalty"][-1] == pytest.approx(0.05 * sum(np.abs(w).sum() for w, _ in layers), rel=1e-4)


def test_folds_of_new_sizes_are_not_traced_again():
    objective = survival_autoencoder.Objective(0.25, 0.5, 0.25, 0.001)
    schedule = survival_autoencoder.SurvivalSchedule(epochs=2, learning_rate=0.01, k=2, restart=True)
    rule = baseline_autoencoder.Rule("mse", 0.01, 0.5, 0.001, 0.0001)
    steps = [
        survival_autoencoder.compiled_update(objective, schedule),
        baseline_autoencoder.compiled_epoch(rule),
    ]
    traces = []
    # The second size is what makes TensorFlow leave the shapes open.
    for patients, features in [(14, 9), (13, 8), (12, 7)]:
        x = X[:patients, :features]
        survival_autoencoder.train(x, OUTCOME.take(np.arange(patients)), (6, 3), objective, schedule, seed=0)
        baseline_autoencoder.train(x, (6, 3), rule, epochs=1, seed=0)
        traces.append([step.experimental_get_tracing_count() for step in steps])
    assert traces[2] == traces[1]


def test_no_network_keeps_its_memory_after_training(monkeypatch):
    made, new_network = [], survival_autoencoder.new_network

    def noted(*arguments, **options):
        made.append(new_network(*arguments, **options))
        return made[-1]

    monkeypatch.setattr(survival_autoencoder, "new_network", noted)
    objective = survival_autoencoder.Objective(0.25, 0.5, 0.25, 0.001)
    schedule = survival_autoencoder.SurvivalSchedule(epochs=2, learning_rate=0.01, k=2, restart=True)
    fit = survival_autoencoder.train(X, OUTCOME, (6, 3), objective, schedule, seed=0)
    assert len(made) == 2
    assert max(int(tf.size(values)) for values in tf.nest.flatten(made)) == 1
    assert fit.encoder.apply(X).std() > 0


RULE = compact.Rule(3, 10, 0.03, reconstruction=0.25, clustering=0.5, penalty=0.5, covariate_penalty=1.0)


def plain_branch(x, covariates, outcome, seed, offset):
    weights = compact.Weights(
        *map(tf.Variable, compact.starting_weights(seed, 3, x.shape[1], covariates.shape[1]))
    )
    optimiser, totals, side = tf.keras.optimizers.Adam(0.03), [], None

    def encode():
        return tf.tanh(x @ tf.transpose(weights.encoder) + weights.bias)

    def loss():
        codes = encode()
        risk = tf.linalg.matvec(codes, weights.head) + tf.linalg.matvec(covariates, weights.coefficients)
        total = plain_cox(risk + offset, outcome) + 0.25 * tf.reduce_sum((x - codes @ weights.decoder) ** 2)
        total += (
            0.25
            * outcome.event.sum() ** 0.5
            * (tf.reduce_sum(weights.encoder**2) + tf.reduce_sum(weights.head**2))
        )
        total += 0.5 * tf.reduce_sum(weights.coefficients**2)
        return total + (0.5 * tf.reduce_sum((codes - centroids[side]) ** 2) if step >= 3 else 0)

    for step in range(10):
        codes = encode().numpy()
        upcoming = (codes @ weights.head.numpy() > 0) * 1
        if step >= 3:
            centroids = np.array([codes[side == cluster].mean(axis=0) for cluster in (0, 1)])
            upcoming = np.linalg.norm(codes[:, None] - centroids, axis=2).argmin(axis=1)
        totals.append(descend(optimiser, list(weights), loss))
        side = upcoming
    return weights, totals


def test_stacked_branches_equal_networks_trained_one_at_a_time():
    x, covariates = X - X.mean(axis=0), RANDOM.normal(size=(14, 2)).astype(np.float32)
    shuffled, fewer = OUTCOME.take(np.arange(14)[::-1]), np.arange(11)
    none, offset = np.zeros(14, np.float32), X[:, 0] - X[:, 1]
    groups = [
        compact.Group(
            x, covariates, [(OUTCOME, (0,), none), (OUTCOME, (1,), offset), (shuffled, (0,), none)]
        ),
        compact.Group(x[fewer], covariates[fewer, :1], [(OUTCOME.take(fewer), (2,), offset[fewer])]),
    ]
    members = [(group, *member) for group in groups for member in group.members]
    for branch, (group, *member) in zip(compact.train(groups, RULE), members, strict=True):
        weights, totals = plain_branch(group.components, group.covariates, *member)
        np.testing.assert_allclose(branch.history.sum(axis=1), totals, rtol=1e-4)
        for stacked, plain in zip(branch.weights, weights, strict=True):
            np.testing.assert_allclose(stacked, plain, atol=1e-4)


def test_training_refuses_to_fall_back_when_its_gpu_is_absent(monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    assert prepare_device() == "CPU"
    with pytest.raises(InputError, match="TensorFlow sees none"):
        prepare_device(expect_gpu=True)
