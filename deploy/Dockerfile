# One image for every service. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t agency:0.1.0 .
FROM python:3.12-slim AS build
ARG EXTRAS=all
COPY . /source
RUN python -m venv /opt/agency && /opt/agency/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.12-slim
# The font draws Chinese text in the charts that mails show.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --no-create-home --home-dir /tmp agency
COPY --from=build /opt/agency /opt/agency
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV PATH=/opt/agency/bin:$PATH HOME=/tmp AGENCY_HOME=/tmp/agency PYTHONDONTWRITEBYTECODE=1
USER 65532
WORKDIR /tmp
ENTRYPOINT ["agency"]
CMD ["--help"]
