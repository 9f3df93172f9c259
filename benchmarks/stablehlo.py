"""Runs each network's training step on an accelerator that has JAX but no TensorFlow.

    python benchmarks/stablehlo.py export FOLDER    where prognotype is installed
    python benchmarks/stablehlo.py run FOLDER       where JAX and the accelerator are

The export holds each step at the papers' size as StableHLO, with its inputs and what TensorFlow made of them.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

PATIENTS, FEATURES = 352, 35_024
# Large inputs repeat this many cells, which keeps the export small. It is a prime, so rows differ.
PERIOD = 100_003
SAMPLED_CELLS = 20_000


def training_steps() -> Iterator[tuple[str, Any, tuple[Any, ...]]]:
    from prognotype.core.cohort import Outcome
    from prognotype.networks import baseline_autoencoder as baseline
    from prognotype.networks import compact
    from prognotype.networks import denoising_autoencoder as denoising
    from prognotype.networks import survival_autoencoder as survival
    from prognotype.networks.losses import RiskSets
    from prognotype.networks.survival_autoencoder import seed_clusters
    from prognotype.networks.weights import dense_layers

    random = np.random.default_rng(0)
    x = random.random((PATIENTS, FEATURES), np.float32)
    outcome = Outcome(random.random(PATIENTS), random.random(PATIENTS) < 0.4)

    components = random.normal(0, 128**-0.5, (PATIENTS, 128))
    groups = [
        compact.Group(
            components,
            components[:, :0],
            [(outcome, (b, m), np.zeros(PATIENTS)) for m in range(compact.MEMBERS)],
        )
        for b in range(compact.BUNDLES)
    ]
    rule = compact.Rule(8, 60, 0.03, 0.25, 0.1, 0.5, 1.0)
    yield (
        "compact-rsc",
        compact.compiled_fit(rule),
        compact.stacked_inputs([(g, g.members) for g in groups], PATIENTS, 0, 8),
    )

    update = survival.compiled_update(
        survival.Objective(0.25, 0.5, 0.25, 0.001), survival.SurvivalSchedule(40, 0.001, 2, True)
    )
    network = survival.new_network(random, FEATURES, (1000, 100), head=True)
    clusters = seed_clusters(random.random((PATIENTS, 100), np.float32), 2)
    yield "ae-rsc", update, (network, x, RiskSets.of(outcome), clusters, np.True_)

    epoch = baseline.compiled_epoch(baseline.Rule("mse", 0.01, 0.5, 0.001, 0.0001))
    kept = [random.random((PATIENTS, units)) < 0.5 for units in (500, 100, 500)]
    layers = dense_layers(random, [FEATURES, 500, 100, 500, FEATURES])
    yield "ae-mse", epoch, (layers, x / 108, random.permutation(PATIENTS).astype(np.int32), kept)

    update = denoising.compiled_update(denoising.DenoisingSchedule(100, 256, 0.001, 0.3, False))
    network = denoising.new_network(random, FEATURES, (200, 50, 2))
    yield "dae", update, (network, x, np.arange(256), denoising.random_bits(random, 256, FEATURES))


def sample(values: Any) -> np.ndarray:
    cells = np.asarray(values).ravel()
    return cells[:: len(cells) // SAMPLED_CELLS + 1].astype(np.float64)


def export(folder: Path) -> None:
    import tensorflow as tf

    tf.config.experimental.enable_tensor_float_32_execution(False)

    def repeating(values: Any) -> Any:
        cells = np.asarray(values)
        cells = np.resize(cells.ravel()[:PERIOD], cells.shape)
        return tf.Variable(cells) if isinstance(values, tf.Variable) else tf.constant(cells)

    folder.mkdir(parents=True, exist_ok=True)
    for name, step, arguments in training_steps():
        arguments = tf.nest.map_structure(repeating, arguments)
        inputs = tf.nest.flatten(arguments)
        whole = tf.function(step.python_function, jit_compile=True, autograph=False)
        module = whole.experimental_get_compiler_ir(*arguments)("stablehlo")
        # TensorFlow leaves in copies, which StableHLO lacks. A conversion to the same type is one.
        (folder / f"{name}.mlir").write_text(module.replace("mhlo.copy", "stablehlo.convert"))
        stored = {f"cells{n}": np.asarray(values).ravel()[:PERIOD].copy() for n, values in enumerate(inputs)}
        stored |= {f"shape{n}": np.array(values.shape, int) for n, values in enumerate(inputs)}
        # The module returns the step's results, and then each variable.
        outputs = tf.nest.flatten(step(*arguments)) + [v for v in inputs if isinstance(v, tf.Variable)]
        stored |= {f"output{n}": sample(values) for n, values in enumerate(outputs)}
        np.savez_compressed(folder / f"{name}.npz", inputs=len(inputs), **stored)


def run(folder: Path) -> None:
    import jax
    from jax.extend import backend

    jax.config.update("jax_enable_x64", True)
    device = jax.devices()[0]
    print(device.device_kind)
    for module in sorted(folder.glob("*.mlir")):
        stored = np.load(module.with_suffix(".npz"))
        step = device.client.compile_and_load(module.read_text(), [device], backend.get_compile_options(1, 1))
        inputs = [np.resize(stored[f"cells{n}"], stored[f"shape{n}"]) for n in range(stored["inputs"])]
        # An empty tensor is no argument of the module.
        inputs, seconds = [values for values in inputs if values.size], []
        for _ in range(6):
            placed = jax.block_until_ready([jax.device_put(values, device) for values in inputs])
            started = time.perf_counter()
            outputs = jax.block_until_ready(step.execute(placed))
            seconds.append(time.perf_counter() - started)
        pairs = [(sample(values), stored[f"output{n}"]) for n, values in enumerate(outputs)]
        errors = [np.linalg.norm(ours - theirs) / (np.linalg.norm(theirs) or 1) for ours, theirs in pairs]
        print(f"{module.stem}: {1000 * statistics.median(seconds[1:]):.2f} ms", end="; ")
        print(f"relative difference: median {np.median(errors):.0e}, largest {np.max(errors):.0e}")
        for number in np.flatnonzero(np.array(errors) > 1e-3):
            print(f"  output {number}, of shape {outputs[number].shape}: {errors[number]:.0e}")


if __name__ == "__main__":
    {"export": export, "run": run}[sys.argv[1]](Path(sys.argv[2]))
