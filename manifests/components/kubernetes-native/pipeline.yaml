apiVersion: pipelines.kubeflow.org/v2beta1
kind: Pipeline
metadata:
  name: prognotype
spec:
  displayName: prognotype
  description: Find prognostic subtypes, and judge them on held-out patients.
