# Thresholds are in thresholds.yml; docs/alerts.md says what to do about each alert.
#
# Why these do not flap:
# - `keep_firing_for` (Prometheus 2.42 or later) carries an alert across missed scrapes and a collector's restart.
# - A `for` of 2m at most lets a restarted Prometheus fire again before Alertmanager expires the alert.
# - After Prometheus restarts, a series whose labels changed meanwhile lingers for five minutes beside its
#   successor. Sums therefore take only the series of the latest scrape, by their timestamp.

groups:
  - name: agent-cost-spend
    rules:
      - record: window:agent_spend:sum
        expr: |
          sum by (job, instance, currency, window) (
            agent_spend
            and timestamp(agent_spend) == on (job, instance) group_left () timestamp(agent_exporter_ready)
          )

      - alert: AgentBudgetNearlySpent
        expr: |
          window:agent_spend:sum / on (job, instance, currency, window) agent_budget
            >= scalar(threshold:budget_share)
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of the "{{ $labels.window }}" budget is spent.'
          description: Open the Spend dashboard to see which sessions and models cost most, and put off what can wait.

      - alert: AgentBudgetExceeded
        expr: window:agent_spend:sum / on (job, instance, currency, window) agent_budget > 1
        keep_firing_for: 10m
        labels:
          severity: critical
        annotations:
          summary: 'Spend is at {{ $value | humanizePercentage }} of the "{{ $labels.window }}" budget.'
          description: >-
            Nothing stops the agent for you. Find the dearest sessions on the Spend dashboard and stop them,
            or raise the budget.

      - alert: AgentSpendSpike
        expr: |
          window:agent_spend:sum{window="1h"} > on (currency) group_left () threshold:hourly_spend
          and ignoring (window)
          window:agent_spend:sum{window="1h"} > ignoring (window) (
            (window:agent_spend:sum{window="24h"} - ignoring (window) window:agent_spend:sum{window="1h"})
              / 23 * scalar(threshold:hourly_spend_factor)
          )
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'The last hour cost {{ $value | printf "%.2f" }} {{ $labels.currency }}, far more than the hours before.'
          description: Open the Subagent usage dashboard and check that what is running is meant to run.

      - alert: AgentUsageUnpriced
        expr: |
          sum by (job, instance, source, provider, model) (agent_usage_tokens{priced="false", window="1h"})
            > scalar(threshold:unpriced_tokens)
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.model }} has no price, and used {{ $value | humanize }} tokens in the last hour."
          description: >-
            Budgets and cost alerts do not see this usage. Run `agent-cost-exporter doctor` and add the
            price entry that it prints to the config file.

  # A subagent or turn that is resumed brings its old cost along. So its whole cost counts only if it started
  # within six hours; otherwise only what it has added within six hours does.
  - name: agent-cost-subagents
    rules:
      - record: subagent:agent_cost:running
        expr: |
          sum by (job, instance, source, session, turn, subagent, currency) (
            agent_subagent_cost{status="running"}
            and timestamp(agent_subagent_cost{status="running"})
              == on (job, instance) group_left () timestamp(agent_exporter_ready)
          )

      - alert: AgentSubagentRunaway
        expr: |
          (
            subagent:agent_cost:running
              and on (job, instance, source, session, subagent)
              time() - agent_subagent_start_timestamp_seconds < 6 * 3600
            or
            subagent:agent_cost:running - min_over_time(subagent:agent_cost:running[6h])
          ) > on (currency) group_left () threshold:subagent_cost
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Subagent "{{ with printf "agent_subagent_info{session=%q, subagent=%q, label!=''}" $labels.session $labels.subagent | query }}{{ first . | label "label" }}{{ else }}{{ $labels.subagent }}{{ end }}"
            has cost {{ $value | printf "%.2f" }} {{ $labels.currency }} and is still running.
          description: >-
            Look at it in the agent, and cancel it if it is going in circles.
            `agent-cost-exporter report --session {{ $labels.session }}` shows its session.

      - record: turn:agent_cost:active
        expr: |
          sum by (job, instance, source, session, turn, currency) (
            agent_turn_cost{turn!="unattributed"}
            and timestamp(agent_turn_cost) == on (job, instance) group_left () timestamp(agent_exporter_ready)
          )
          and on (job, instance, source, session, turn)
          time() - agent_turn_last_activity_timestamp_seconds < 15 * 60

      - alert: AgentTurnCostly
        expr: |
          (
            turn:agent_cost:active
              and on (job, instance, source, session, turn)
              time() - agent_turn_start_timestamp_seconds < 6 * 3600
            or
            turn:agent_cost:active - min_over_time(turn:agent_cost:active[6h])
          ) > on (currency) group_left () threshold:turn_cost
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'Turn {{ $labels.turn }} of a session has cost {{ $value | printf "%.2f" }} {{ $labels.currency }}.'
          description: >-
            `agent-cost-exporter report --session {{ $labels.session }}` shows where it went.
            Stop the turn if it is not worth that.

      - record: subagent:agent_end_timestamp_seconds:recent
        expr: |
          max by (job, instance, source, session, subagent) (
            agent_subagent_start_timestamp_seconds + agent_subagent_duration_seconds
          ) > time() - 30 * 60
          and on (job, instance, source, session, subagent) agent_subagent_info{status!~"running|stale"}

      - record: source:agent_failed_subagents:recent
        expr: |
          count by (job, instance, source) (
            subagent:agent_end_timestamp_seconds:recent
            and on (job, instance, source, session, subagent) agent_subagent_info{status=~"failed|timed_out"}
          )

      - alert: AgentSubagentsFailing
        expr: |
          source:agent_failed_subagents:recent >= scalar(threshold:failed_subagents)
          and
          source:agent_failed_subagents:recent
            / count by (job, instance, source) (subagent:agent_end_timestamp_seconds:recent)
            >= scalar(threshold:failed_subagents_share)
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} {{ $labels.source }} subagents failed or timed out in the last 30 minutes."
          description: Read their errors in the agent. Check the provider's status, your balance and the API key.

  - name: agent-cost-collector
    rules:
      - alert: AgentCollectorDown
        expr: up{job="agent-cost-exporter"} == 0 or absent(up{job="agent-cost-exporter"})
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape the collector, so no spend alert can fire.
          description: >-
            Read the collector's log (`docker compose logs collector`) and start it again.
            It catches up on every log that still exists.

      - alert: AgentCollectorStalled
        expr: |
          time() - agent_exporter_last_scan_timestamp_seconds > scalar(threshold:scan_age_seconds)
          unless on (job, instance, source) agent_exporter_source_up == 0
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: critical
        annotations:
          summary: "The collector has not finished a scan of {{ $labels.source }} for {{ $value | humanizeDuration }}."
          description: Its figures are out of date. Check that the source's disk answers, then restart the collector.

      # Prometheus restores a `for` of 10m or more when it restarts.
      - alert: AgentCollectorNotReady
        expr: agent_exporter_ready == 0
        for: 30m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The collector's first scan has lasted over 30 minutes, and no spend alert can fire until it ends.
          description: Read the collector's log to see whether the scan advances. If not, check the source's disk.

      - alert: AgentLedgerDown
        expr: agent_exporter_ledger_up == 0
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: critical
        annotations:
          summary: The ledger takes no writes, so new usage is not counted.
          description: >-
            The collector's log names the cause, most often a full disk. Free some space, and delete no
            agent logs until the collector has caught up.

      - alert: AgentSourceDown
        expr: agent_exporter_source_up == 0
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The collector cannot read its {{ $labels.source }} source."
          description: Run `agent-cost-exporter doctor` for the cause. Reading resumes by itself once that is mended.

      - alert: AgentLogsUnreadable
        expr: agent_exporter_unreadable_logs{recent="true"} > 0
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Recent {{ $labels.source }} logs that cannot be read ({{ $labels.reason }}): {{ $value }}."
          description: Totals are too low. Run `agent-cost-exporter doctor`, which names each log and what to do about it.
