# An image for the workers of a Docker or a Kubernetes work pool. See docs/cloud.md.
FROM python:3.11-slim

# numba's cache is valid only for the processor that it names. "generic" runs on every machine. If
# all your workers have AVX2, --build-arg CPU=x86-64-v3 is a little faster.
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/var/cache/dyelot
ENV DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false

COPY . /tmp/dyelot
RUN python -m venv /opt/dyelot \
    && /opt/dyelot/bin/pip install --no-cache-dir "/tmp/dyelot[s3,sql,delta]" \
    && rm -r /tmp/dyelot
ENV PATH=/opt/dyelot/bin:$PATH

# The cache is also tied to the times of the source files, which an image keeps only in whole
# seconds. numba uses a cache folder only if it is writable, whichever user the container runs as.
RUN find /opt/dyelot -path "*/site-packages/dyelot/*.py" -exec touch -d 2020-01-01 {} + \
    && python -m compileall -q /opt/dyelot/lib/python3.11/site-packages/dyelot \
    && dyelot compile \
    && chmod -R a+rwX /var/cache/dyelot

RUN useradd --create-home dyelot
USER dyelot
WORKDIR /home/dyelot
CMD ["dyelot", "--help"]
