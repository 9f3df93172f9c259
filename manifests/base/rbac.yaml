# prognotype itself calls no Kubernetes API. These rules serve the Kubeflow and Argo programs in its pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: prognotype
rules:
  # The driver and launcher look up the pipeline root.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kfp-launcher]
    verbs: [get]
  # They open Kubeflow's own object store, where that is the root or holds the logs.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [mlpipeline-minio-artifact]
    verbs: [get]
  # They record which pod ran a task.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  # Argo's executor reports each step's outcome.
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [create, patch]
  # After 2.18 the driver and launcher record tasks and artifacts through the Pipelines API, which checks
  # these on a multi-user server.
  - apiGroups: [pipelines.kubeflow.org]
    resources: [runs]
    verbs: [get, list, update]
  - apiGroups: [pipelines.kubeflow.org]
    resources: [artifacts]
    verbs: [get, list, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: prognotype
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: prognotype
subjects:
  - kind: ServiceAccount
    name: prognotype
---
# A multi-user server from 2.18 runs pods as this account only for those who may `use` it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: prognotype-user
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [prognotype]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: prognotype-user
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: prognotype-user
subjects:
  # Whoever submits or schedules runs. Put in your own login.
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: you@example.org
  # The namespace's notebooks.
  - kind: ServiceAccount
    name: default-editor
  # The controller starts each scheduled run as itself.
  - kind: ServiceAccount
    name: ml-pipeline-scheduledworkflow
    namespace: kubeflow
