"""The device that trains, and the arithmetic that it must use."""

import tensorflow as tf

from prognotype.core.errors import InputError


def prepare_device(*, expect_gpu: bool = False) -> str:
    """Ask for repeatable, full float32 arithmetic, and name the device that will be used."""
    # It takes the one trace of each loss for needless retracing, and warns.
    tf.get_logger().setLevel("ERROR")
    gpus = tf.config.list_physical_devices("GPU")
    if expect_gpu and not gpus:
        raise InputError(
            "This task was given a GPU, but TensorFlow sees none. Its log above says why. If cuInit failed, "
            "the pod lacks the node's NVIDIA driver or device. If GPU libraries cannot be loaded, this is "
            "not the CUDA image."
        )
    if not gpus:
        return "CPU"
    tf.config.experimental.enable_op_determinism()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return str(tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU"))
