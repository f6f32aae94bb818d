groups:
  - name: agent-cost
    rules:
      - alert: AgentCollectorDown
        expr: up{job="agent-cost-exporter"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The collector does not answer.
