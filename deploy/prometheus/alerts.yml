# docs/operations.md says what to do about each. Every API replica reports the same figures for
# jobs, Redis and aliases, so those are aggregated with `max`, and requests with `sum`.
groups:
  - name: liftgrove-service
    rules:
      - alert: LiftgroveApiDown
        expr: absent(up{job="liftgrove"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No API replica can be scraped}

      - alert: LiftgroveReplicaDown
        expr: up{job="liftgrove"} == 0 and on (job) up == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped"}

      - alert: LiftgroveRedisDown
        expr: min without (instance, pod) (liftgrove_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Redis does not answer, so no job is accepted"}

      - alert: LiftgroveStoreDown
        expr: min without (instance, pod) (liftgrove_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: The store of datasets and models does not answer}

      - alert: LiftgroveErrors
        expr: |
          sum without (instance, pod, route, method, status)
            (rate(liftgrove_http_requests_total{status=~"5..", route!~"/healthz|/readyz|/metrics"}[5m]))
          / sum without (instance, pod, route, method, status)
            (rate(liftgrove_http_requests_total{route!~"/healthz|/readyz|/metrics"}[5m]))
          > 0.01
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of requests get a 5xx"}

      - alert: LiftgroveSlowPredictions
        # The second clause leaves out a service that only scores the odd large batch.
        expr: |
          histogram_quantile(0.95, sum without (instance, pod, route, method)
            (rate(liftgrove_http_request_seconds_bucket{route=~".*/predictions"}[5m]))) > 0.25
          and sum without (instance, pod, route, method)
            (rate(liftgrove_http_request_seconds_count{route=~".*/predictions"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: One prediction in twenty takes over 250 ms}

      - alert: LiftgroveRedisNearlyFull
        expr: |
          max without (instance, pod) (liftgrove_redis_used_bytes / (liftgrove_redis_limit_bytes > 0))
          > 0.9
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Redis uses {{ $value | humanizePercentage }} of its memory"}

      - alert: LiftgroveDiskNearlyFull
        expr: liftgrove_disk_free_bytes / liftgrove_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The data folder's disk is {{ $value | humanizePercentage }} free"}

  - name: liftgrove-jobs
    rules:
      - alert: LiftgroveNoWorkers
        expr: max without (instance, pod) (liftgrove_workers_alive) == 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "No worker serves the {{ $labels.queue }} queue"}

      - alert: LiftgroveQueueSlow
        expr: |
          max without (instance, pod) (liftgrove_queue_age_seconds{queue="quick"}) > 120
          or max without (instance, pod) (liftgrove_queue_age_seconds{queue="long"}) > 1800
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Jobs wait too long in the {{ $labels.queue }} queue"}

      - alert: LiftgroveQueueNearlyFull
        expr: |
          max without (instance, pod)
            (liftgrove_queue_depth / ignoring (queue) group_left liftgrove_queue_limit) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.queue }} queue is close to answering 429"}

      - alert: LiftgroveJobFaults
        expr: max without (instance, pod) (increase(liftgrove_job_faults_total[30m])) > 0
        labels: {severity: warning}
        annotations: {summary: A job failed through no fault of its caller}

      - alert: LiftgroveWorkersDying
        expr: max without (instance, pod) (increase(liftgrove_job_losses_total[30m])) > 3
        labels: {severity: warning}
        annotations: {summary: Workers keep dying in the middle of jobs}

  - name: liftgrove-models
    rules:
      - alert: LiftgroveHealthChecksFailing
        expr: max without (instance, pod) (increase(liftgrove_failed_health_checks_total[6h])) > 2.5
        labels: {severity: info}
        annotations: {summary: "Experiments keep failing the {{ $labels.check }} check"}

      - alert: LiftgroveFeatureDrift
        expr: max without (instance, pod) (liftgrove_alias_feature_drift) > 0.25
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }}@{{ $labels.alias }}: {{ $labels.feature }} differs from training"

      - alert: LiftgroveEffectDrift
        expr: max without (instance, pod) (liftgrove_alias_cate_drift) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }}@{{ $labels.alias }}: effects of {{ $labels.arm }} differ from training"

      - alert: LiftgroveAliasesUnwatched
        expr: max without (instance, pod) (liftgrove_aliases) > 100
        for: 1h
        labels: {severity: info}
        annotations: {summary: Only the first 100 aliases are watched for drift}
