apiVersion: 1
providers:
  - name: Liftgrove
    type: file
    options:
      path: /etc/grafana/dashboards
