# Prometheus rules, for a job named "postern" that scrapes each replica by itself. "runbook" is a section of FLEET_OPS.md.
groups:
  - name: postern
    rules:
      - alert: PosternReplicaDown
        expr: up{job="postern"} == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: '{{ $labels.instance }} does not answer.', runbook: a-replica-dies }
      - alert: PosternNoReplica
        expr: absent(up{job="postern"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations: { summary: No replica answers., runbook: a-replica-dies }
      - alert: PosternDatabaseDown
        expr: postern_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: '{{ $labels.instance }} cannot reach the database.', runbook: the-database-dies }
      - alert: PosternRedisDown
        expr: postern_redis_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: '{{ $labels.instance }} cannot reach Redis.', runbook: redis-dies }
      - alert: PosternBusFaults
        expr: sum by (fault) (rate(postern_bus_faults_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: 'Messages between replicas are {{ $labels.fault }}.', runbook: redis-dies }
      - alert: PosternUnknownOutcomes
        expr: sum(rate(postern_calls_total{status="unknown"}[5m])) / sum(rate(postern_calls_total[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Over 1% of calls end as unknown., runbook: by-symptom }
      - alert: PosternChannelsLost
        expr: sum(postern_channels) < 0.7 * (sum(postern_channels offset 15m) > 10)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: Over 30% of the agents have gone within 15 minutes., runbook: by-symptom }
      - alert: PosternChannelsFlapping
        expr: sum(increase(postern_channel_disconnects_total{cause!="drained"}[10m])) > 2 * sum(postern_channels) + 10
        for: 10m
        labels: { severity: warning }
        annotations: { summary: The average channel lasts under five minutes., runbook: by-symptom }
      - alert: PosternReplicaFull
        expr: postern_channels > 10000
        for: 30m
        labels: { severity: warning }
        annotations: { summary: '{{ $labels.instance }} holds over 10,000 channels.', runbook: capacity }
