ARG BASE=python:3.11-slim

FROM ${BASE} AS base
# Numba reuses a kernel only on the processor that it was compiled for, so the image names one in
# place of the builder's own. `generic` runs on any machine of the architecture.
ARG CPU=generic
ENV PATH=/opt/liftgrove/bin:$PATH \
    NUMBA_CPU_NAME=${CPU} \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/var/cache/liftgrove/numba \
    MPLCONFIGDIR=/var/cache/liftgrove/matplotlib \
    LIFTGROVE_DATA_DIR=/data

FROM base AS build
WORKDIR /source
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /opt/liftgrove \
    && python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && python -P -c "from worker.handlers import load_kernels; load_kernels()"

FROM base
# Redis lets `serve` run in one container, and tini reaps what a killed worker leaves.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends redis-server tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data liftgrove \
    && install --directory --owner liftgrove --group liftgrove --mode 700 /data
COPY --from=build /opt/liftgrove /opt/liftgrove
# Numba ignores a cache that it could not also write to.
COPY --from=build --chown=10001:10001 /var/cache/liftgrove /var/cache/liftgrove
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["tini", "--", "liftgrove"]
CMD ["serve", "--host", "0.0.0.0"]
