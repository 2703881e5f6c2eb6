# A project on top of an NGC image's own torch. docs/containers.md has the steps before this one.
# IMAGE is the one that gpu-stack.base.toml was recorded in.
ARG IMAGE
FROM ${IMAGE}
COPY tools/uv tools/gpustack /usr/local/bin/
ENV UV_LINK_MODE=copy
WORKDIR /app

# This layer lasts until the locks change. It builds any extension against the image's torch.
COPY pyproject.toml uv.lock gpu-stack.toml gpu-stack.lock gpu-stack.base.toml ./
COPY .gpu-stack/ .gpu-stack/
RUN --mount=type=cache,target=/root/.cache gpustack sync --locked --no-check --yes --no-install-project

COPY . .
RUN --mount=type=cache,target=/root/.cache gpustack sync --locked --no-check --yes

CMD ["gpustack", "run", "train.py"]
