# From the root of a checkout: docker build -f deploy/Dockerfile -t servicing-bot .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /usr/src/servicing-bot
COPY pyproject.toml README.md LICENSE deploy/constraints.txt ./
COPY bot bot
COPY templates templates
RUN pip install --no-cache-dir -c constraints.txt '.[postgres]'

# With the configuration at /srv/servicing/servicing.toml, the default data_dir is the volume.
RUN useradd --uid 10001 --user-group --create-home servicing \
    && install -d -o servicing -g servicing -m 700 /srv/servicing/state
WORKDIR /srv/servicing
VOLUME /srv/servicing/state
USER 10001:10001

EXPOSE 8080
ENTRYPOINT ["servicing-bot"]
CMD ["serve"]
