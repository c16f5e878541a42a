# The service with its monitoring, on one machine. docs/operations.md says how to start it.
name: liftgrove

x-common: &common
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-settings: &settings
  REDIS_URL: redis://redis
  LIFTGROVE_WEBHOOK_HOSTS: ${LIFTGROVE_WEBHOOK_HOSTS:-}
  LIFTGROVE_WEBHOOK_SECRETS: ${LIFTGROVE_WEBHOOK_SECRETS:-}

x-liftgrove: &liftgrove
  <<: *common
  build: ..
  cap_drop: [ALL]
  volumes: ["data:/data"]
  stop_grace_period: 40s  # longer than LIFTGROVE_DRAIN_SECONDS
  depends_on:
    redis: {condition: service_healthy}

services:
  api:
    <<: *liftgrove
    command: [api, --host, 0.0.0.0]
    environment:
      <<: *settings
      LIFTGROVE_WRITE_KEYS: ${LIFTGROVE_WRITE_KEYS:?Set one or more API keys}
      LIFTGROVE_READ_KEYS: ${METRICS_KEY:?Set a key for Prometheus},${LIFTGROVE_READ_KEYS:-}
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 2m

  worker:
    <<: *liftgrove
    command: [worker, --workers, "${WORKERS:-1}"]
    environment: *settings

  redis:
    <<: *common
    image: redis:7-alpine
    # Every accepted job is on disk before it is acknowledged, and nothing evicts one.
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "",
              --maxmemory, 1gb, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 30

  prometheus:
    <<: *common
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [metrics_key]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *common
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set a password for Grafana's admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/liftgrove.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

secrets:
  metrics_key: {environment: METRICS_KEY}

volumes:
  data:
  redis:
  prometheus:
  grafana:
