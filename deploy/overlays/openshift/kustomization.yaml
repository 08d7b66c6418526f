# The base with Routes, a login for the pages, and alerts.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
components:
  - ../../components/openshift
  - ../../components/monitoring
