ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements/build.txt requirements/runtime.txt ./
# pip and the build backend stay in /opt/build, out of the image.
# Wheels only: building a source package would fetch tools that no hash covers.
# The kubernetes library's generated clients are 120 MB. ticker loads only its credentials code, and kopf needs none.
RUN python -m venv /opt/build \
 && python -m venv --without-pip /opt/ticker \
 && /opt/build/bin/pip install --require-hashes --only-binary :all: --no-compile -r build.txt \
 && /opt/build/bin/pip --python /opt/ticker/bin/python install \
      --require-hashes --only-binary :all: --no-compile -r runtime.txt \
 && cd /opt/ticker/lib/python*/site-packages/kubernetes \
 && rm -r aio client/api/*_api.py client/models/[a-z]*.py
COPY pyproject.toml README.md LICENSE ./
COPY ticker ticker
# The pod cannot write bytecode, so it is compiled here, in a form that outlives a builder resetting file times.
RUN /opt/build/bin/pip wheel --no-index --no-deps --no-build-isolation --wheel-dir dist . \
 && /opt/build/bin/pip --python /opt/ticker/bin/python install --no-index --no-deps --no-compile dist/*.whl \
 && python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/ticker/lib

FROM ${BASE}
COPY --from=build /opt/ticker /opt/ticker
ENV PATH=/opt/ticker/bin:$PATH PYTHONUNBUFFERED=1
# The base image has no bytecode for the standard library. Importing writes it for the modules in use.
RUN /opt/ticker/bin/python -c "import kopf, kubernetes, ticker.cli.main, ticker.cli.commands.run, ticker.controller.app"
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080 8081
ENTRYPOINT ["ticker"]
CMD ["run"]
