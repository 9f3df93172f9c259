# Put in your own names, then run `make manifests`. docs/deployment.md lists every key.
image: REGISTRY/prognotype:0.2.0
# Name your server's release, so that it retries whatever it can.
# kubeflow_version: 2.18
pipeline_root: gs://BUCKET/pipeline-root
