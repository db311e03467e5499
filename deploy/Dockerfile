# Belvedere with lavapipe, and with what NVIDIA's container runtime needs to bring in Vulkan and CUDA.
# UNTESTED: this image has never been built.
#
#   docker build -f deploy/Dockerfile -t belvedere .
#   docker run --gpus all -v "$PWD:/work" belvedere batch uploads -o out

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
COPY --from=build /usr/local/bin/belvedere /usr/local/bin/
COPY --from=cuda /cuda/nvidia/cuda_nvrtc/lib /cuda/nvidia/cublas/lib /opt/cuda/
ENV BELVEDERE_CUDA_LIBS=/opt/cuda HF_HOME=/opt/weights NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
RUN belvedere download && useradd --create-home belvedere
USER belvedere
WORKDIR /work
ENTRYPOINT ["belvedere"]
