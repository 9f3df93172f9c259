# Two targets: `cpu` runs every stage, and `cuda` trains networks on a GPU. `make images` builds both.

# Any Debian-like image with Python 3.11 or later and its venv module.
ARG BASE=python:3.11-slim-bookworm

# Libraries come before the source, so that a change to the code keeps their layer.
FROM ${BASE} AS cpu-libraries
RUN python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY pyproject.toml requirements.lock ./
RUN python3 -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
open('cpu.txt', 'w').write('\n'.join(p['dependencies'] + p['optional-dependencies']['anndata'])); \
open('cuda.txt', 'w').write('\n'.join(p['optional-dependencies']['cuda']))"
# TensorFlow's C++ headers serve only to build custom operations.
RUN pip install --quiet --constraint requirements.lock --requirement cpu.txt \
    && rm -r /opt/venv/lib/python3*/site-packages/tensorflow/include

# CUDA and cuDNN come as the wheels that TensorFlow was built against. The node supplies the driver.
FROM cpu-libraries AS cuda-libraries
RUN pip install --quiet --constraint requirements.lock --requirement cuda.txt

FROM ${BASE} AS wheel
RUN python3 -m venv /opt/venv
WORKDIR /src
COPY pyproject.toml README.md LICENSE* ./
COPY components components
RUN /opt/venv/bin/pip wheel --quiet --no-cache-dir --no-deps --wheel-dir /wheel .

FROM ${BASE} AS runtime
# Kubeflow's launcher puts artifacts under these three folders.
# A volume is given to the user's group by its number.
RUN groupadd --gid 10001 prognotype \
    && useradd --uid 10001 --gid 10001 --create-home prognotype \
    && install --directory --owner prognotype /gcs /minio /s3
# Caches go to /tmp, as a cluster may run the pod under a user id that has no home.
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 XDG_CACHE_HOME=/tmp/cache MPLCONFIGDIR=/tmp/cache/matplotlib
WORKDIR /home/prognotype
CMD ["prognotype", "--help"]

FROM runtime AS cuda
COPY --from=cuda-libraries /opt/venv /opt/venv
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --quiet --no-cache-dir --no-index --no-deps /wheel/*.whl
# GKE and Vertex AI mount the driver here. NVIDIA's container runtime reads the last variable.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM runtime AS cpu
COPY --from=cpu-libraries /opt/venv /opt/venv
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --quiet --no-cache-dir --no-index --no-deps /wheel/*.whl
USER 10001
