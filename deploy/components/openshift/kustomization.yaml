# A Route for the webhooks, one for the pages behind OpenShift's login, and the cluster's CA bundle.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pages.yaml
  - trusted-ca.yaml
  - webhooks.yaml
patches:
  - path: deployment.yaml
  - patch: |
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: lookout
        annotations:
          serviceaccounts.openshift.io/oauth-redirectreference.pages: >-
            {"kind": "OAuthRedirectReference", "apiVersion": "v1", "reference": {"kind": "Route", "name": "lookout-pages"}}
