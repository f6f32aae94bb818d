apiVersion: 1

providers:
  - name: agent-cost-exporter
    type: file
    allowUiUpdates: false
    # At 10 or less Grafana waits for file events, which do not cross every bind mount.
    updateIntervalSeconds: 30
    options:
      path: /etc/grafana/dashboards
