<testsuites>
  <testsuite name="step graph">
    <testcase name="Run multi-stage test e2e-aws-upgrade - e2e-aws-upgrade-gather-must-gather container test"/>
    <testcase name="Run multi-stage test e2e-aws-upgrade - e2e-aws-upgrade-ipi-deprovision-deprovision container test"/>
    <testcase name="Run multi-stage test e2e-aws-upgrade - e2e-aws-upgrade-ipi-install-install container test"/>
    <testcase name="Run multi-stage test e2e-aws-upgrade - e2e-aws-upgrade-openshift-e2e-test container test">
      <failure>error: 1 blocking fail, 0 informing fail, 1 pass, 0 flaky, 0 skip (2h30m12s)
error: failed to execute wrapped command: exit status 1
</failure>
    </testcase>
    <testcase name="Run multi-stage test test phase">
      <failure>"e2e-aws-upgrade" pod "e2e-aws-upgrade-openshift-e2e-test" failed: could not watch pod: the pod ci-op-demo0001/e2e-aws-upgrade-openshift-e2e-test failed after 2h31m0s (failed containers: test): ContainerFailed one or more containers exited</failure>
    </testcase>
  </testsuite>
</testsuites>
