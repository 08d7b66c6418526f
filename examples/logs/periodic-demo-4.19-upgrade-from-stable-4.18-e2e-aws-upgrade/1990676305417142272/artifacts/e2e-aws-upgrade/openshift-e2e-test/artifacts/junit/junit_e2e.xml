<testsuites>
  <testsuite name="openshift-tests-upgrade">
    <testcase name="[sig-arch][Feature:ClusterUpgrade] Cluster should be upgradeable before beginning upgrade [Early]"/>
    <testcase name="[sig-arch][Feature:ClusterUpgrade] Cluster should remain functional during upgrade [Disruptive] [Serial]" start-time="2025-11-18T07:45:50Z" end-time="2025-11-18T10:15:50Z">
      <failure>fail [github.com/openshift/origin/test/e2e/upgrade/upgrade.go:190]: during upgrade to registry.example.com/ocp/release:4.19.0-0.nightly-2025-11-18-031500: Cluster did not complete upgrade: timed out waiting for the condition: Cluster operator machine-config is degraded</failure>
    </testcase>
    <testcase name="[sig-network] pods should successfully create sandboxes by adding pod to network">
      <failure>1 failures to create the sandbox</failure>
    </testcase>
    <testcase name="[sig-network] pods should successfully create sandboxes by adding pod to network"/>
  </testsuite>
</testsuites>
