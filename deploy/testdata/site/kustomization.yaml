# Every part at once, as docs/deploy.md puts them together.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: lookout
resources: [../../overlays/postgres]
components: [../../components/openshift, ../../components/monitoring]
images:
  - {name: lookout, newName: registry.example.com/ci/lookout, newTag: v1}
configMapGenerator:
  - {name: lookout, behavior: replace, files: [lookout.yaml]}
