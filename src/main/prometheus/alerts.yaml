groups:
  - name: sluice
    rules:
      - alert: SluiceWithoutRedis
        expr: sluice_store_fallback == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use its shared store, and follows on-store-failure"

      - alert: SluiceFailingRequests
        expr: rate(sluice_failures_total[5m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers 503: its memory is full, or a rule denies while the shared store is away"

      - alert: SluiceMemoryNearlyFull
        expr: sluice_memory_used_bytes / sluice_memory_budget_bytes > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used {{ $value | humanizePercentage }} of sluice.max-memory"

      - alert: SluiceRuleHasNoRoom
        expr: rate(sluice_decisions_total{outcome="no_room"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} has no room for more counters, which may be a flood of invented names"

      - alert: SluiceCannotSaveCounters
        expr: sluice_state_failing == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write to sluice.state-dir, so a restart would lose charges"

      - alert: SluiceRulesNotApplied
        expr: sluice_rules_stale == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The rules file of {{ $labels.instance }} has a mistake, and would stop it from starting"

      - alert: SluiceRedisEvicts
        expr: sluice_store_evicts == 1
        labels: {severity: warning}
        annotations:
          summary: "Redis may drop live counters: set maxmemory-policy to noeviction"

      - alert: SluiceRedisSlow
        expr: histogram_quantile(0.99, rate(sluice_store_latency_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls from {{ $labels.instance }} to the shared store are nearing sluice.store-timeout"

      - alert: SluiceQueuesNearlyFull
        expr: sluice_queue_waiters / sluice_queue_capacity > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is close to sluice.max-waiters"

      - alert: SluiceRuleRefusesMost
        expr: >
          sum by (rule) (rate(sluice_decisions_total{outcome="refused"}[5m]))
          / sum by (rule) (rate(sluice_decisions_total[5m])) > 0.5
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The rule {{ $labels.rule }} refuses {{ $value | humanizePercentage }} of its requests"
