# Build with --build-arg TORCHFERRY_WHEEL=<address of a torchferry wheel>, beside the lock from:
#   torchferry resolve --torch 2.5.1 --cuda cpu --python 3.11 --platform linux -o torchferry.lock
FROM python:3.11-slim AS fetch
ARG TORCHFERRY_WHEEL
RUN pip install "$TORCHFERRY_WHEEL"
COPY torchferry.lock .
# The cache mount lets a failed build go on where it stopped.
RUN --mount=type=cache,target=/root/.cache/torchferry \
    torchferry fetch --lock torchferry.lock -o bundle

FROM python:3.11-slim
RUN --network=none --mount=from=fetch,source=/bundle,target=/bundle \
    sh bundle/install.sh --into .venv
ENV PATH=/.venv/bin:$PATH
