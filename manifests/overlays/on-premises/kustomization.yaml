# A default installation keeps pipelines in its database, so `submit` and `schedule` send it the pipeline.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow
resources:
  - ../../base
