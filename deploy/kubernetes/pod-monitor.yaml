apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: liftgrove
spec:
  jobLabel: app.kubernetes.io/name  # the alerts expect job="liftgrove"
  selector:
    matchLabels: {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: api}
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials: {name: liftgrove, key: METRICS_KEY}
