# For installations that store pipelines as resources. The overlay adds a PipelineVersion.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pipeline.yaml
