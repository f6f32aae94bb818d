global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - thresholds.yml
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The alert rules select this job name.
  - job_name: agent-cost-exporter
    static_configs:
      - targets: [collector:19464]
