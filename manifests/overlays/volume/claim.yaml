apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: prognotype-data
spec:
  # Only `ingest` and `report` mount it. Runs that overlap on different nodes need ReadWriteMany.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 100Gi
