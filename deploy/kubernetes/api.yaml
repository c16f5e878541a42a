apiVersion: apps/v1
kind: Deployment
metadata:
  name: liftgrove-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: &api {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: *api
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *api}
      terminationGracePeriodSeconds: 45  # the pause before stopping, then LIFTGROVE_DRAIN_SECONDS
      enableServiceLinks: false  # their variables would begin LIFTGROVE_, as settings do
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      initContainers:
        # The root is read-only, and Numba ignores compiled kernels in a folder that it cannot write.
        - name: kernels
          image: liftgrove
          command: [cp, -R, /var/cache/liftgrove/., /cache]
          volumeMounts: [{name: cache, mountPath: /cache}]
          resources:
            limits: {cpu: 500m, memory: 128Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: api
          image: liftgrove
          args: [api, --host, 0.0.0.0]
          ports: [{name: http, containerPort: 8000}]
          securityContext: *confined
          volumeMounts:
            - {name: cache, mountPath: /var/cache/liftgrove}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          envFrom:
            - configMapRef: {name: liftgrove}
            - secretRef: {name: liftgrove}
          env:
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@liftgrove-redis"}
            # Or each process would start a thread for every core of the node.
            - {name: NUMBA_NUM_THREADS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
            - {name: OMP_NUM_THREADS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 6Gi}
          # Not /readyz, which fails without Redis, when stored versions can still answer.
          startupProbe:
            httpGet: &healthz {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe: {httpGet: *healthz, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: *healthz, periodSeconds: 20, timeoutSeconds: 10}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}  # until the Service has stopped sending requests here
---
apiVersion: v1
kind: Service
metadata:
  name: liftgrove
spec:
  selector: {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: api}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: liftgrove-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: api}
