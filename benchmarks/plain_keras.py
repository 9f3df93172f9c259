"""The baselines: the networks of Owens et al., written plainly and trained with Keras ``fit``.

TensorFlow keeps its own defaults here: ``prognotype.networks``, which changes them, is not imported.
"""

import time

import keras
import numpy as np

from prognotype.core.cohort import Outcome


class Clock(keras.callbacks.Callback):
    def __init__(self) -> None:
        super().__init__()
        self.ticks: list[float] = []

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        self.ticks.append(time.perf_counter())

    def scaled(self, started: float, steps: int) -> float:
        """The time to the first step as measured, and the rest at the median pace of those that ran."""
        return self.ticks[0] - started + (steps - 1) * float(np.median(np.diff(self.ticks)))


def survival_seconds(x: np.ndarray, outcome: Outcome, *, jit_compile: bool) -> float:
    """One RS fit of 40 full-batch steps. RC and RSC add a warm-up network, so this flatters them."""

    def cox_loss(event, risk):
        ordered = keras.ops.ravel(risk)
        log_totals = keras.ops.log(keras.ops.cumsum(keras.ops.exp(ordered)))
        return keras.ops.sum(keras.ops.ravel(event) * (log_totals - ordered))

    def dense(units, activation="sigmoid", penalty=0.001):
        return keras.layers.Dense(
            units, activation, kernel_regularizer=keras.regularizers.L1(penalty) if penalty else None
        )

    keras.backend.clear_session()
    started = time.perf_counter()
    order = np.argsort(-outcome.time)
    x, event = x[order], outcome.event[order, None].astype(np.float32)
    inputs = keras.Input(x.shape[1:])
    codes = dense(100)(dense(1000)(inputs))
    model = keras.Model(inputs, [dense(x.shape[1])(dense(1000, penalty=0)(codes)), dense(1, None)(codes)])
    model.compile("adam", ["mse", cox_loss], loss_weights=[0.25, 0.75], jit_compile=jit_compile)
    model.fit(x, [x, event], batch_size=len(x), epochs=40, shuffle=False, verbose=0)
    return time.perf_counter() - started


def baseline_seconds(x: np.ndarray, *, jit_compile: bool, steps: int = 40) -> float:
    """One MSE fit of 10 epochs, one patient a step."""

    def dense(units):
        penalties = {
            "kernel_regularizer": keras.regularizers.L1(0.001),
            "activity_regularizer": keras.regularizers.L2(0.0001),
        }
        return keras.layers.Dense(units, "tanh", **penalties)

    keras.backend.clear_session()
    started, clock = time.perf_counter(), Clock()
    hidden = [layer for units in (500, 100, 500) for layer in (dense(units), keras.layers.Dropout(0.5))]
    model = keras.Sequential([keras.Input(x.shape[1:]), *hidden, dense(x.shape[1])])
    model.compile(keras.optimizers.SGD(0.01), "mse", jit_compile=jit_compile)
    model.fit(x[:steps], x[:steps], batch_size=1, verbose=0, callbacks=[clock])
    return clock.scaled(started, 10 * len(x))
