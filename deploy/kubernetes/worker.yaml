apiVersion: apps/v1
kind: Deployment
metadata:
  name: liftgrove-worker
spec:
  replicas: 2
  selector:
    matchLabels: &worker {app.kubernetes.io/name: liftgrove, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *worker
    spec:
      terminationGracePeriodSeconds: 40  # longer than LIFTGROVE_DRAIN_SECONDS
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
        - name: worker
          image: liftgrove
          args: [worker, --workers, "1"]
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
            # 6 GiB, so that a job too large fails with a reason before the container is killed.
            - {name: LIFTGROVE_JOB_MEMORY_BYTES, value: "6442450944"}
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          # The pool touches this file twice a second, once its kernels are loaded.
          startupProbe:
            exec: &beating
              command: [sh, -c, 'test -n "$(find /data/scratch/*/alive -mmin -1)"']
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe: {exec: *beating, periodSeconds: 30, timeoutSeconds: 10}
