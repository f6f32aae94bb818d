# docker compose up -d, then open http://127.0.0.1:13000. Settings: .env.example. Manual: docs/stack.md.
name: agent-cost

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  cap_drop: [ALL]
  # This driver rotates its files; the default one does not.
  logging: { driver: local }

x-health: &health
  interval: 10s
  timeout: 5s
  start_period: 2m

services:
  collector:
    <<: *service
    build: .
    # Requests from the host reach a container from Docker's gateway, not from loopback.
    command: [serve, --web.any-peer]
    environment:
      AGENT_COST_DSH_HOME: /sources/dsh
      AGENT_COST_CONFIG: /etc/agent-cost-exporter/config.yaml
      AGENT_COST_CURRENCY: ${AGENT_COST_CURRENCY:-}
      AGENT_COST_TIMEZONE: ${AGENT_COST_TIMEZONE:-}
      AGENT_COST_BUDGET_1H: ${AGENT_COST_BUDGET_1H:-}
      AGENT_COST_BUDGET_24H: ${AGENT_COST_BUDGET_24H:-}
      AGENT_COST_BUDGET_TODAY: ${AGENT_COST_BUDGET_TODAY:-}
      AGENT_COST_BUDGET_MONTH: ${AGENT_COST_BUDGET_MONTH:-}
    volumes:
      # Only the sessions folder, for DSH's home also holds API keys. Windows has USERPROFILE in place of HOME.
      - type: bind
        source: ${DSH_HOME:-${HOME:-${USERPROFILE:-~}}/.dsh}/sessions
        target: /sources/dsh/sessions
        read_only: true
        bind: { create_host_path: false }
      - type: bind
        source: ${AGENT_COST_CONFIG:-./deploy/collector/config.yaml}
        target: /etc/agent-cost-exporter/config.yaml
        read_only: true
        bind: { create_host_path: false }
      - ledger:/var/lib/agent-cost-exporter
    read_only: true
    tmpfs: [/tmp]
    # Only for the entrypoint, to hand the ledger to the owner of the logs and to become that user.
    cap_add: [CHOWN, DAC_OVERRIDE, SETGID, SETPCAP, SETUID]
    ports: ["127.0.0.1:${COLLECTOR_PORT:-19464}:19464"]
    healthcheck:
      <<: *health
      test:
        [CMD, node, -e, "fetch('http://127.0.0.1:19464/-/healthy').then((r) => process.exit(r.ok ? 0 : 1))"]

  # It does not wait for the collector: one that fails to start must raise an alert.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.15.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=35d
      - --storage.tsdb.retention.size=5GB
      - --web.external-url=http://127.0.0.1:${PROMETHEUS_PORT:-19090}
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-19090}:9090"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.34.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://127.0.0.1:${ALERTMANAGER_PORT:-19093}
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    # For a webhook on the host. Docker Desktop has this name built in; Linux does not.
    extra_hosts: [host.docker.internal:host-gateway]
    ports: ["127.0.0.1:${ALERTMANAGER_PORT:-19093}:9093"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:-admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/subagent-usage.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      # The Prometheus data source is a plugin, and an update that fails unloads it.
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      # One by one: Grafana takes every JSON file under its folder for a dashboard.
      - ./dashboards/subagent-usage.json:/etc/grafana/dashboards/subagent-usage.json:ro
      - ./dashboards/spend.json:/etc/grafana/dashboards/spend.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:${GRAFANA_PORT:-13000}:3000"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  ledger:
  prometheus:
  alertmanager:
  grafana:
