# One replica on SQLite. docs/deploy.md says how to build on it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: lookout}
    includeSelectors: true
resources:
  - deployment.yaml
  - disruption-budget.yaml
  - network-policy.yaml
  - service-account.yaml
  - service.yaml
  - volume.yaml
configMapGenerator:
  - name: lookout
    files: [lookout.yaml]
