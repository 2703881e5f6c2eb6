# A project on a plain CUDA image, where torch comes from the lock. docs/containers.md has the steps before this one.
FROM nvidia/cuda:13.0.2-base-ubuntu24.04
COPY tools/uv tools/gpustack /usr/local/bin/
ENV UV_LINK_MODE=copy
WORKDIR /app

# This layer lasts until the locks change. uv.lock points into .gpu-stack/, and the brackets allow for a
# project that has no such folder.
COPY pyproject.toml uv.lock gpu-stack.toml gpu-stack.lock ./
COPY .gpu-stac[k]/ .gpu-stack/
RUN --mount=type=cache,target=/root/.cache gpustack sync --locked --no-check --yes --no-install-project

COPY . .
RUN --mount=type=cache,target=/root/.cache gpustack sync --locked --no-check --yes

CMD ["gpustack", "run", "train.py"]
