# Prometheus alert rules for Oneflight. They expect the scrape job to be named "oneflight".
groups:
  - name: oneflight
    rules:
      - alert: OneflightNodeDown
        expr: up{job="oneflight"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer on its admin port."

      - alert: OneflightRefusingRequests
        expr: >
          sum by (instance, reason) (
            rate(oneflight_failures_total{reason=~"overloaded|store_full|store_unavailable|internal"}[5m])
          ) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps failing requests with {{ $labels.reason }}."

      - alert: OneflightProviderFailing
        expr: >
          sum by (api) (rate(oneflight_billed_calls_total{outcome="failed"}[5m]))
          / sum by (api) (rate(oneflight_billed_calls_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 10% of provider calls to the {{ $labels.api }} API fail."

      - alert: OneflightWaitersTimingOut
        expr: >
          sum by (policy) (rate(oneflight_wait_timeouts_total[5m]))
          / sum by (policy) (rate(oneflight_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of requests under {{ $labels.policy }} wait longer than max_wait."

      - alert: OneflightRedisDown
        expr: oneflight_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no Redis: it shares only locally and refuses idempotency keys."

      - alert: OneflightLosingLeases
        expr: increase(oneflight_leases_lost_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loses leases, so calls are made twice. Look for long pauses."

      - alert: OneflightKeyConflicts
        expr: sum by (tenant) (rate(oneflight_key_conflicts_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A caller keeps using one idempotency key for different requests."

      - alert: OneflightLedgerDroppingLines
        expr: increase(oneflight_ledger_dropped_lines_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The ledger of {{ $labels.instance }} is incomplete: its disk is full or too slow."
