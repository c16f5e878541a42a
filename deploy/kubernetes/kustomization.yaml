# docs/operations.md says which Secret to create first. Then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - api.yaml
  - worker.yaml
  - redis.yaml
  # - pod-monitor.yaml  # with the Prometheus Operator
images:
  - name: liftgrove
    newName: liftgrove  # where you pushed the image
    newTag: 0.1.0
configMapGenerator:
  - name: liftgrove
    literals:
      - LIFTGROVE_STORE_URL=s3://your-bucket/liftgrove
      - AWS_REGION=us-east-1
