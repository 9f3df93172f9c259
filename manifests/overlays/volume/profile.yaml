# Studies and results on a volume, under /data. Put in your registry; docs/on-premises.md has the steps.
image: REGISTRY/prognotype:0.2.0
volume:
  claim: prognotype-data
