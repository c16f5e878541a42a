apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: liftgrove-redis
spec:
  serviceName: liftgrove-redis
  replicas: 1
  selector:
    matchLabels: &redis {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: redis}
  template:
    metadata:
      labels: *redis
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7-alpine
          # Every accepted job is on disk before it is acknowledged, and nothing evicts one.
          args: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "",
                 --maxmemory, 1gb, --maxmemory-policy, noeviction, --requirepass, "$(REDISCLI_AUTH)"]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: liftgrove, key: REDIS_PASSWORD}
          ports: [{name: redis, containerPort: 6379}]
          volumeMounts: [{name: data, mountPath: /data}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {cpu: "1", memory: 2Gi}
          readinessProbe:
            exec: {command: [sh, -c, "redis-cli ping | grep -q PONG"]}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 20
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: liftgrove-redis
spec:
  selector: {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: redis}
  ports: [{name: redis, port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: liftgrove-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: liftgrove}
      ports: [{port: 6379}]
