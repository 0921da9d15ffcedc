# The page, two workers and PostgreSQL. docs/deploy.md has the three settings that
# ../servicing.toml needs. Secrets come from the environment, or from deploy/.env.
name: servicing-bot

x-bot: &bot
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true # reaps git's children
  restart: unless-stopped
  stop_grace_period: 2m # a pass in progress may finish
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - type: bind
      source: ../servicing.toml
      target: /srv/servicing/servicing.toml
      read_only: true
      bind: { create_host_path: false }
    - /srv/servicing/state # unnamed, so each container has its own
  depends_on:
    db: { condition: service_healthy }

services:
  web: # faces the network, so it does not get the bot's credentials
    <<: *bot
    command: [serve]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      PGPASSWORD: ${PGPASSWORD:?choose a password for the database}
      SERVICING_PAGE_PASSWORD: ${SERVICING_PAGE_PASSWORD:?choose a password for the page}
      GITHUB_WEBHOOK_SECRET:
      GITHUB_APP_CLIENT_ID: # these two are for sign-in: docs/sign-in.md
      GITHUB_APP_CLIENT_SECRET:
      FORWARDED_ALLOW_IPS: # the proxy's address, so that password attempts count for each client
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8080/healthz")

  worker:
    <<: *bot
    command: [worker]
    deploy: { replicas: 2 }
    environment:
      PGPASSWORD: ${PGPASSWORD}
      GITHUB_APP_ID:
      GITHUB_APP_PRIVATE_KEY:
      GITHUB_TOKEN:
      SMTP_URL:
      CHAT_URL: # for a [[digest.to]] with apprise = "CHAT_URL"

  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: bot
      POSTGRES_DB: bot
      POSTGRES_PASSWORD: ${PGPASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because during its first start the server listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=bot]
      interval: 5s
      retries: 24

volumes:
  database:
