# Alert rules for Prometheus. They expect each cluster's coordinators to be one job whose name starts
# with `redistinto`. docs/operations.md describes the metrics.
groups:
  - name: redistinto
    rules:
      - alert: RedistintoNoLeader
        expr: |
          max by (job) (up{job=~"redistinto.*"})
            unless on (job) (redistinto_leader == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No coordinator is active, so no lock is granted.

      - alert: RedistintoCoordinatorDown
        expr: up{job=~"redistinto.*"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The coordinator at {{ $labels.instance }} does not answer."

      - alert: RedistintoUnhealthy
        expr: redistinto_healthy == 0 unless on (job) (redistinto_instance_up == 0)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The coordinator cannot grant locks. `redistinto health` says why.

      - alert: RedistintoInstanceDown
        expr: redistinto_instance_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.name }} is down, and its keys are unreachable."

      - alert: RedistintoDeadlock
        expr: redistinto_deadlocks > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Holders wait for each other. `redistinto locks` shows them.

      - alert: RedistintoLongWait
        expr: redistinto_longest_wait_seconds > 1800
        labels: { severity: warning }
        annotations:
          summary: A request has waited over half an hour. `redistinto locks` shows the holder.

      - alert: RedistintoLeasesLost
        expr: increase(redistinto_holds_ended_total{how="lease_expired"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A holder died, froze or was cut off. audit.log names it.

      - alert: RedistintoSlowWrites
        expr: |
          histogram_quantile(0.99, rate(redistinto_store_seconds_bucket[5m])) > 0.25
            or histogram_quantile(0.99, rate(redistinto_sync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One durable write in a hundred takes over a quarter of a second.

      - alert: RedistintoAuditIncomplete
        expr: increase(redistinto_audit_lines_skipped_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The audit trail is missing lines, because its disk is full or too slow.
