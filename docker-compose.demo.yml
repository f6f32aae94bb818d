# The stack on a simulated agent: docker compose -f docker-compose.demo.yml up, then open http://127.0.0.1:23000.
# It has its own project, ports and volumes. The volumes have their own names too, so that it stays away from
# the real ones even when COMPOSE_PROJECT_NAME replaces the name below.
name: agent-cost-demo

services:
  collector:
    extends: { file: docker-compose.yml, service: collector }
    restart: "no"
    command: [demo, --web.any-peer]
    environment: !override
      AGENT_COST_CURRENCY: ${AGENT_COST_CURRENCY:-}
      AGENT_COST_TIMEZONE: ${AGENT_COST_TIMEZONE:-}
      # The root file system is read-only, and the demo keeps its ledger in memory.
      AGENT_COST_STATE_DIR: /tmp/state
    volumes: !override []
    ports: !override ["127.0.0.1:${DEMO_COLLECTOR_PORT:-29464}:19464"]

  prometheus:
    extends: { file: docker-compose.yml, service: prometheus }
    restart: "no"
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1d
      - --web.external-url=http://127.0.0.1:${DEMO_PROMETHEUS_PORT:-29090}
    volumes: ["demo-prometheus:/prometheus"]
    ports: !override ["127.0.0.1:${DEMO_PROMETHEUS_PORT:-29090}:9090"]

  alertmanager:
    extends: { file: docker-compose.yml, service: alertmanager }
    restart: "no"
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://127.0.0.1:${DEMO_ALERTMANAGER_PORT:-29093}
    volumes: ["./deploy/demo:/etc/alertmanager:ro", "demo-alertmanager:/alertmanager"]
    ports: !override ["127.0.0.1:${DEMO_ALERTMANAGER_PORT:-29093}:9093"]

  grafana:
    extends: { file: docker-compose.yml, service: grafana }
    restart: "no"
    volumes: ["demo-grafana:/var/lib/grafana"]
    ports: !override ["127.0.0.1:${DEMO_GRAFANA_PORT:-23000}:3000"]

volumes:
  demo-prometheus:
  demo-alertmanager:
  demo-grafana:
