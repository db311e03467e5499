# Belvedere with lavapipe, and with what NVIDIA's container runtime needs to bring in Vulkan and CUDA.
# UNTESTED: this image has never been built, nor run on a GPU. The last stage's commands have run in a Debian chroot,
# with lavapipe standing in for NVIDIA's driver.
#
#   docker build -f deploy/Dockerfile -t belvedere .
#   docker run --gpus all -v "$PWD:/work" -v belvedere-cache:/home/belvedere/.cache belvedere batch uploads -o out
#
# The second volume is optional. It keeps compiled kernels and converted weights, so that later runs start sooner.

FROM rust:1-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /usr/local

FROM python:3.12-slim-bookworm AS cuda
RUN pip install --no-cache-dir --target /cuda nvidia-cuda-nvrtc-cu12 nvidia-cublas-cu12

FROM debian:bookworm-slim
# NVIDIA's Vulkan driver loads libEGL and libXext even with no display.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libegl1 libvulkan1 libxext6 mesa-vulkan-drivers \
    && rm -rf /var/lib/apt/lists/*
# Where --gpus uses the prestart hook (always, before Docker 29.2), it mounts the driver's libraries but not the
# manifests by which Vulkan and EGL find them. CDI and the nvidia runtime mount the host's own, on most hosts over
# these very paths, so that the card is listed once. Both loaders skip a manifest whose library is absent.
RUN mkdir -p /etc/vulkan/icd.d /usr/share/glvnd/egl_vendor.d \
    && echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libGLX_nvidia.so.0", "api_version": "1.3.0"}}' \
        > /etc/vulkan/icd.d/nvidia_icd.json \
    && echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}' \
        > /usr/share/glvnd/egl_vendor.d/10_nvidia.json
COPY --from=build /usr/local/bin/belvedere /usr/local/bin/
COPY --from=cuda /cuda/nvidia/cuda_nvrtc/lib /cuda/nvidia/cublas/lib /opt/cuda/
ENV BELVEDERE_CUDA_LIBS=/opt/cuda HF_HOME=/opt/weights NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
# GKE mounts the driver here, and does not run ldconfig.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN belvedere download && useradd --create-home --uid 1000 --user-group belvedere
USER 1000
# A new named volume takes its owner from the folder that it covers.
RUN mkdir -p /home/belvedere/.cache/belvedere
WORKDIR /work
ENTRYPOINT ["belvedere"]
