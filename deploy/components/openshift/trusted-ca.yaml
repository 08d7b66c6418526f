# OpenShift fills this with the authorities that the cluster trusts, its proxy's among them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lookout-trusted-ca
  labels:
    config.openshift.io/inject-trusted-cabundle: "true"
