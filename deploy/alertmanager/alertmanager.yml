# Until a receiver is filled in, alerts show only on the pages of Alertmanager and Prometheus.
# After a change: docker compose restart alertmanager

route:
  receiver: default
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h

receivers:
  - name: default
    # To be notified, remove the "# " of the next three lines and put in your address.
    # webhook_configs:
    #   - url: http://host.docker.internal:8080/alerts
    #     send_resolved: true

inhibit_rules:
  - source_matchers: [alertname = AgentBudgetExceeded]
    target_matchers: [alertname = AgentBudgetNearlySpent]
    equal: [instance, window]
  # Sources stop when the ledger does.
  - source_matchers: [alertname = AgentLedgerDown]
    target_matchers: ['alertname =~ "AgentCollectorStalled|AgentSourceDown"']
    equal: [instance]
