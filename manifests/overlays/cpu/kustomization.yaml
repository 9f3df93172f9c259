apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow
resources:
  - ../../base
  # `make manifests` writes this from profile.yaml.
  - pipeline-version.yaml
components:
  - ../../components/google
  - ../../components/kubernetes-native
