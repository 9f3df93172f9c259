apiVersion: v1
kind: ServiceAccount
metadata:
  name: prognotype
  annotations:
    # Workload identity: pods act as this Google service account, so no key is stored anywhere.
    iam.gke.io/gcp-service-account: prognotype@PROJECT.iam.gserviceaccount.com
