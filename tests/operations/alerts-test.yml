# For `promtool test rules`: each alert fires on a sick cluster, and none on a sound one.
rule_files: [../../configs/prometheus/alerts.yml]
tests:
  - name: a leader and a standby at work
    interval: 1m
    input_series:
      - { series: 'up{job="redistinto",instance="a"}', values: 1x20 }
      - { series: 'up{job="redistinto",instance="b"}', values: 1x20 }
      - { series: 'up{job="other",instance="c"}', values: 0x20 }
      - { series: 'redistinto_leader{job="redistinto",instance="a"}', values: 1x20 }
      - { series: 'redistinto_leader{job="redistinto",instance="b"}', values: 0x20 }
      - { series: 'redistinto_healthy{job="redistinto"}', values: 1x20 }
      - { series: 'redistinto_instance_up{job="redistinto",name="Inst1"}', values: 1x20 }
      - { series: 'redistinto_deadlocks{job="redistinto"}', values: 0x20 }
      - { series: 'redistinto_longest_wait_seconds{job="redistinto"}', values: 5x20 }
      - { series: 'redistinto_holds_ended_total{job="redistinto",how="released"}', values: 0+9x20 }
      - { series: 'redistinto_holds_ended_total{job="redistinto",how="lease_expired"}', values: 3x20 }
      - { series: 'redistinto_store_seconds_bucket{job="redistinto",le="0.25"}', values: 0+9x20 }
      - { series: 'redistinto_store_seconds_bucket{job="redistinto",le="+Inf"}', values: 0+9x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }

  - name: every fault
    interval: 1m
    input_series:
      - { series: 'up{job="redistinto-1",instance="a"}', values: 0x20 }
      - { series: 'up{job="redistinto-1",instance="b"}', values: 1x20 }
      - { series: 'redistinto_leader{job="redistinto-1",instance="b"}', values: 0x20 }
      - { series: 'redistinto_healthy{job="redistinto-2"}', values: 0x20 }
      - { series: 'redistinto_healthy{job="redistinto-3"}', values: 0x20 }
      - { series: 'redistinto_instance_up{job="redistinto-3",name="Inst1"}', values: 0x20 }
      - { series: 'redistinto_deadlocks{job="redistinto-3"}', values: 1x20 }
      - { series: 'redistinto_longest_wait_seconds{job="redistinto-3"}', values: 1000+60x20 }
      - { series: 'redistinto_holds_ended_total{job="redistinto-3",how="lease_expired"}', values: 0x15 1x4 }
      - { series: 'redistinto_audit_lines_skipped_total{job="redistinto-3"}', values: 0x15 1x4 }
      - { series: 'redistinto_store_seconds_bucket{job="redistinto-3",le="0.25"}', values: 0+1x20 }
      - { series: 'redistinto_store_seconds_bucket{job="redistinto-3",le="1.0"}', values: 0+9x20 }
      - { series: 'redistinto_store_seconds_bucket{job="redistinto-3",le="+Inf"}', values: 0+9x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="RedistintoNoLeader"}', value: 1 }
          - { labels: '{alertname="RedistintoCoordinatorDown"}', value: 1 }
          - { labels: '{alertname="RedistintoUnhealthy"}', value: 1 }
          - { labels: '{alertname="RedistintoInstanceDown"}', value: 1 }
          - { labels: '{alertname="RedistintoDeadlock"}', value: 1 }
          - { labels: '{alertname="RedistintoLongWait"}', value: 1 }
          - { labels: '{alertname="RedistintoLeasesLost"}', value: 1 }
          - { labels: '{alertname="RedistintoSlowWrites"}', value: 1 }
          - { labels: '{alertname="RedistintoAuditIncomplete"}', value: 1 }
