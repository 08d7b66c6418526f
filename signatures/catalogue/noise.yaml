# Text that looks like a failure and is none. Other matches inside a match of
# noise are dropped, and the line is never offered as a cause.

- id: old-condition-quoted
  title: An event quotes the condition that is over
  role: noise
  match: '(?:Degraded|Available|Progressing|Upgradeable) message changed from ".*?" to "'
  examples:
    match: ['Degraded message changed from "Missing operand on node master-0" to "All is well"']

- id: excused-by-origin
  title: origin excuses this operator blip
  role: noise
  match: '^.*\(exception: .*'
  examples:
    match: ['E clusteroperator/dns condition/Degraded status/True (exception: We are not worried about it)']

- id: shell-trace
  title: A script, or the shell's trace of one
  role: noise
  match: '^\s*(?:\++ |\++\(\S+\): (?:\w+\(\): )?)?(?:echo|printf|e?grep) (?:-\w+ )*["''$].*'
  examples:
    match: ['+ grep ''no space left on device'' install.log', '  echo "Bootstrap failed to complete"']
    miss: ['grep: install.log: No such file or directory']

- id: write-conflict
  title: An optimistic write lost a race and will be retried
  role: noise
  match: 'the object has been modified; please apply your changes'
  examples:
    match: ['Operation cannot be fulfilled on pods "a": the object has been modified; please apply your changes to the latest version and try again']

- id: ci-operator-chatter
  title: A warning that ci-operator and ssh give in every run
  role: noise
  match: ['skipped directory "[^"]+" when creating secret', 'egress firewall does not exist', 'Permanently added .* to the list of known hosts', 'Could not create directory ''/\.ssh''', 'Removing leading `/'' from member names', 'Link to (?:step|job) on registry info site', 'failed to stop container \S+ in \d+ seconds, resorting to SIGKILL']
  examples:
    match:
      - 'skipped directory "..data" when creating secret from directory "/secrets"'
      - 'Warning: egress firewall does not exist'
      - 'Warning: Permanently added ''10.0.0.1'' (ED25519) to the list of known hosts.'
      - 'Could not create directory ''/.ssh''.'
      - 'tar: Removing leading `/'' from member names'
      - 'Link to step on registry info site: https://steps.example.com/reference/e2e'
      - 'StopSignal SIGTERM failed to stop container proxy in 10 seconds, resorting to SIGKILL'

- id: gather-after-failure
  title: The installer could not gather from a cluster that had failed already
  role: noise
  match: '(?:Attempted to (?:gather|analyze)|[fF]ailed to gather (?:bootstrap|VM)|Invalid log bundle or the bootstrap machine could not be reached)\b.*'
  examples:
    match: ['level=error msg=Attempted to gather ClusterOperator status after installation failure: listing ClusterOperator objects: i/o timeout']

- id: bootstrap-service-still-running
  title: The installer names no stage for a service that had not ended when it gathered the logs
  role: noise
  match: 'The [\w-]+ service failed at stage ""'
  examples:
    match: ['level=error msg=The bootkube service failed at stage ""']
