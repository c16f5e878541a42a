# promtool test rules alerts_test.yml. Each alert is seen to be quiet, and then to fire.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one replica goes down, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="liftgrove", instance="a"}', values: 1x4 0x30}
      - {series: 'up{job="liftgrove", instance="b"}', values: 1x19 0x15}
    alert_rule_test:
      - {eval_time: 8m, alertname: LiftgroveReplicaDown}
      - eval_time: 15m
        alertname: LiftgroveReplicaDown
        exp_alerts:
          - exp_labels: {job: liftgrove, instance: a, severity: warning}
            exp_annotations: {summary: a cannot be scraped}
      - {eval_time: 21m, alertname: LiftgroveApiDown}
      - {eval_time: 30m, alertname: LiftgroveReplicaDown}
      - eval_time: 23m
        alertname: LiftgroveApiDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No API replica can be scraped}

  - name: a blip is ignored, and one replica's outage is enough
    interval: 1m
    input_series:
      - {series: 'liftgrove_redis_up{instance="a"}', values: 1 0 1 1 0x9}
      - {series: 'liftgrove_redis_up{instance="b"}', values: 1x13}
      - {series: 'liftgrove_store_up{instance="a"}', values: 1 0 1 1 0x9}
    alert_rule_test:
      - {eval_time: 1m, alertname: LiftgroveRedisDown}
      - {eval_time: 1m, alertname: LiftgroveStoreDown}
      - eval_time: 7m
        alertname: LiftgroveRedisDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Redis does not answer, so no job is accepted"}
      - eval_time: 7m
        alertname: LiftgroveStoreDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The store of datasets and models does not answer}

  - name: callers' mistakes and failed probes are not errors
    interval: 1m
    input_series:
      - {series: 'liftgrove_http_requests_total{route="/v1/models", status="200"}', values: 0+60x50}
      - {series: 'liftgrove_http_requests_total{route="/v1/models", status="422"}', values: 0+30x50}
      - {series: 'liftgrove_http_requests_total{route="/readyz", status="503"}', values: 0+60x50}
      - {series: 'liftgrove_http_requests_total{route="/v1/models", status="500"}', values: 0x20 10+10x29}
    alert_rule_test:
      - {eval_time: 20m, alertname: LiftgroveErrors}
      - eval_time: 40m
        alertname: LiftgroveErrors
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 10% of requests get a 5xx}

  - name: rare large batches are not slow predictions
    interval: 1m
    input_series:
      - {series: 'liftgrove_http_request_seconds_bucket{route="/v/predictions", le="0.25"}', values: 0x50}
      - {series: 'liftgrove_http_request_seconds_bucket{route="/v/predictions", le="1.0"}', values: 0+1x20 620+600x29}
      - {series: 'liftgrove_http_request_seconds_bucket{route="/v/predictions", le="+Inf"}', values: 0+1x20 620+600x29}
      - {series: 'liftgrove_http_request_seconds_count{route="/v/predictions"}', values: 0+1x20 620+600x29}
    alert_rule_test:
      - {eval_time: 20m, alertname: LiftgroveSlowPredictions}
      - eval_time: 40m
        alertname: LiftgroveSlowPredictions
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: One prediction in twenty takes over 250 ms}

  - name: Redis is given a limit, and the disk fills
    interval: 1m
    input_series:
      - {series: liftgrove_redis_used_bytes, values: 95x40}
      - {series: liftgrove_redis_limit_bytes, values: 0x20 100x19}
      - {series: liftgrove_disk_free_bytes, values: 50x20 5x19}
      - {series: liftgrove_disk_size_bytes, values: 100x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: LiftgroveRedisNearlyFull}
      - {eval_time: 20m, alertname: LiftgroveDiskNearlyFull}
      - eval_time: 35m
        alertname: LiftgroveRedisNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Redis uses 95% of its memory}
      - eval_time: 35m
        alertname: LiftgroveDiskNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The data folder's disk is 5% free}

  - name: the workers for fits die, and two replicas see one queue grow
    interval: 1m
    input_series:
      - {series: 'liftgrove_workers_alive{instance="a", queue="quick"}', values: 1x60}
      - {series: 'liftgrove_workers_alive{instance="a", queue="long"}', values: 1x4 0x55}
      - {series: 'liftgrove_queue_age_seconds{instance="a", queue="quick"}', values: 1x60}
      - {series: 'liftgrove_queue_age_seconds{instance="a", queue="long"}', values: 0+60x60}
      - {series: 'liftgrove_queue_depth{instance="a", queue="long"}', values: 0+20x50}
      - {series: 'liftgrove_queue_depth{instance="b", queue="long"}', values: 0+20x50}
      - {series: 'liftgrove_queue_limit{instance="a"}', values: 1000x60}
      - {series: 'liftgrove_queue_limit{instance="b"}', values: 1000x60}
    alert_rule_test:
      - {eval_time: 6m, alertname: LiftgroveNoWorkers}
      - eval_time: 9m
        alertname: LiftgroveNoWorkers
        exp_alerts:
          - exp_labels: {queue: long, severity: critical}
            exp_annotations: {summary: No worker serves the long queue}
      - {eval_time: 30m, alertname: LiftgroveQueueSlow}
      - eval_time: 40m
        alertname: LiftgroveQueueSlow
        exp_alerts:
          - exp_labels: {queue: long, severity: warning}
            exp_annotations: {summary: Jobs wait too long in the long queue}
      - {eval_time: 40m, alertname: LiftgroveQueueNearlyFull}
      - eval_time: 50m
        alertname: LiftgroveQueueNearlyFull
        exp_alerts:
          - exp_labels: {queue: long, severity: warning}
            exp_annotations: {summary: The long queue is close to answering 429}

  - name: emptying Redis is no fault, one fault is, and replicas do not double losses
    interval: 1m
    input_series:
      - {series: liftgrove_job_faults_total, values: 7x9 0x29 1x60}
      - {series: 'liftgrove_job_losses_total{instance="a"}', values: 0x9 2x29 8x60}
      - {series: 'liftgrove_job_losses_total{instance="b"}', values: 0x9 2x29 8x60}
    alert_rule_test:
      - {eval_time: 35m, alertname: LiftgroveJobFaults}
      - eval_time: 45m
        alertname: LiftgroveJobFaults
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A job failed through no fault of its caller}
      - {eval_time: 80m, alertname: LiftgroveJobFaults}
      - {eval_time: 35m, alertname: LiftgroveWorkersDying}
      - eval_time: 45m
        alertname: LiftgroveWorkersDying
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Workers keep dying in the middle of jobs}

  - name: the third failure of one check
    interval: 1m
    input_series:
      - {series: 'liftgrove_failed_health_checks_total{check="sample_ratio"}', values: 0x30 2x30 3x30}
    alert_rule_test:
      - {eval_time: 60m, alertname: LiftgroveHealthChecksFailing}
      - eval_time: 70m
        alertname: LiftgroveHealthChecksFailing
        exp_alerts:
          - exp_labels: {check: sample_ratio, severity: info}
            exp_annotations: {summary: Experiments keep failing the sample_ratio check}

  - name: drift that lasts
    interval: 1m
    input_series:
      - {series: 'liftgrove_alias_feature_drift{model="coupon", alias="live", feature="visits"}', values: 0.05x100}
      - {series: 'liftgrove_alias_feature_drift{model="coupon", alias="live", feature="tenure"}', values: 0x9 0.6x90}
      - {series: 'liftgrove_alias_cate_drift{model="coupon", alias="live", arm="b"}', values: 0x9 0.4x90}
      - {series: liftgrove_aliases, values: 100x9 101x90}
    alert_rule_test:
      - {eval_time: 65m, alertname: LiftgroveFeatureDrift}
      - {eval_time: 65m, alertname: LiftgroveEffectDrift}
      - {eval_time: 65m, alertname: LiftgroveAliasesUnwatched}
      - eval_time: 75m
        alertname: LiftgroveFeatureDrift
        exp_alerts:
          - exp_labels: {model: coupon, alias: live, feature: tenure, severity: info}
            exp_annotations: {summary: "coupon@live: tenure differs from training"}
      - eval_time: 75m
        alertname: LiftgroveEffectDrift
        exp_alerts:
          - exp_labels: {model: coupon, alias: live, arm: b, severity: warning}
            exp_annotations: {summary: "coupon@live: effects of b differ from training"}
      - eval_time: 75m
        alertname: LiftgroveAliasesUnwatched
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: Only the first 100 aliases are watched for drift}
