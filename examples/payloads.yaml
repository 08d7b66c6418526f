# A made-up release stream, oldest payload first. examples/bucket serves it as the
# release controller and GitHub would. The failed job is the run in logs/.
- tag: 4.19.0-0.nightly-2025-11-17-031500
  phase: Accepted
  blocking:
    aws-upgrade: {state: Succeeded}
    gcp-serial: {state: Succeeded}
- tag: 4.19.0-0.nightly-2025-11-18-031500
  phase: Rejected
  blocking:
    aws-upgrade:
      state: Failed
      url: https://prow.ci.openshift.org/view/gs/test-platform-results-public/logs/periodic-demo-4.19-upgrade-from-stable-4.18-e2e-aws-upgrade/1990676305417142272
    gcp-serial: {state: Succeeded}
  pulls:
    - repo: example/console
      number: 310
      image: console
      title: Sort the list of routes by host
      files:
        frontend/routes.tsx: |-
          @@ -40,3 +40,3 @@ export const RouteList = () => {
             const routes = useRoutes();
          -  return <Table rows={routes} />;
          +  return <Table rows={sortBy(routes, 'spec.host')} />;
           };
    - repo: example/cluster-image-registry-operator
      number: 41
      image: cluster-image-registry-operator
      title: Explain the storage settings
      files:
        README.md: |-
          @@ -12,0 +13,1 @@
          +The registry keeps its images in the bucket that the installer made.
    - repo: example/cluster-image-registry-operator
      number: 42
      image: cluster-image-registry-operator
      title: Always create the pod disruption budget
      files:
        pkg/resource/poddisruptionbudget.go: |-
          @@ -31,6 +31,3 @@ func (g *generator) budget() *policyv1.PodDisruptionBudget {
           	minAvailable := intstr.FromInt(1)
          -	if g.replicas <= 1 {
          -		minAvailable = intstr.FromInt(0)
          -	}
           	return newDisruptionBudget("image-registry", minAvailable)
           }
    - repo: example/machine-config-operator
      number: 77
      image: machine-config-operator
      title: Add a metric for the age of certificates
      files:
        pkg/daemon/metrics.go: |-
          @@ -20,0 +21,1 @@ func register() {
          +	prometheus.MustRegister(certificateAge)
