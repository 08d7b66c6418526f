# The base outside OpenShift, where nothing else makes the volume writable.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: lookout}
      spec:
        template:
          spec:
            securityContext: {fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
