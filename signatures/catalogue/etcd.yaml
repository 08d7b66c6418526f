# etcd and its operator.

- id: etcd-slow-disk
  title: The disk under etcd is too slow
  role: cause
  category: cluster
  component: etcd
  match: ['slow fdatasync(?:","took":"[^"]+")?', 'wal: sync duration of [\d.]+s, expected less than']
  transient: true
  explains: [etcd-slow-requests, etcd-request-timeout, etcd-leader-changes, etcd-no-leader, leader-election-lost, etcd-member-unhealthy]
  next: Check etcd_disk_wal_fsync_duration_seconds, and what else uses that disk.
  examples:
    match:
      - '{"level":"warn","msg":"slow fdatasync","took":"3.2s","expected-duration":"1s"}'
      - 'W | wal: sync duration of 2.51s, expected less than 1s'

- id: etcd-slow-requests
  title: etcd is slow to apply requests
  role: symptom
  category: cluster
  component: etcd
  match: ['apply request took too long', 'leader failed to send out heartbeat on time']
  transient: true
  generic: true
  explains: [leader-election-lost]
  next: Look for "slow fdatasync" in the same log, and check the masters' CPU.
  examples:
    match:
      - '{"level":"warn","msg":"apply request took too long","took":"412ms"}'
      - '{"msg":"leader failed to send out heartbeat on time; took too long, leader is overloaded likely from slow disk"}'

- id: etcd-leader-changes
  title: etcd keeps changing its leader
  role: cause
  category: cluster
  component: etcd
  match: 'Detected leader change increase of'
  transient: true
  explains: [etcd-request-timeout, etcd-no-leader, leader-election-lost]
  next: Check the disk latency that the message gives, and the network between the masters.
  examples:
    match: ['Detected leader change increase of 6.25 over 5 minutes on "Azure"; disk metrics are: etcd-master-0=0.08']

- id: etcd-request-timeout
  title: Requests to etcd time out
  role: cause
  category: cluster
  component: etcd
  match: 'etcdserver: request timed out'
  transient: true
  explains: [leader-election-lost, connection-refused]
  next: Read the etcd logs at this time for slow disks or an election.
  examples:
    match: ['Error from server: etcdserver: request timed out']

- id: etcd-no-leader
  title: etcd lost its leader
  role: cause
  category: cluster
  component: etcd
  match: 'etcdserver: (?:no leader|leader changed)'
  transient: true
  explains: [leader-election-lost]
  next: Read the etcd logs for the election, and check whether a master was rebooting.
  examples:
    match: ['rpc error: code = Unavailable desc = etcdserver: leader changed']

- id: etcd-database-full
  title: The etcd database is full
  role: cause
  category: cluster
  component: etcd
  match: 'mvcc: database space exceeded'
  explains: [operator-degraded, leader-election-lost]
  next: Find the resource that fills it, then compact, defragment and disarm the alarm.
  examples:
    match: ['etcdserver: mvcc: database space exceeded']

- id: etcd-member-unhealthy
  title: etcd member {member} is unhealthy
  role: symptom
  category: cluster
  component: etcd
  match: 'members are available, (?P<member>[\w.-]+) (?:is unhealthy|has not started)'
  transient: true
  explains: [etcd-quorum-at-risk, operator-degraded]
  next: Check the node of {member} first; if it is ready, read its etcd container's previous log.
  examples:
    match: ['EtcdMembersDegraded: 2 of 3 members are available, master-1 is unhealthy']

- id: etcd-quorum-at-risk
  title: The etcd rollout is held to keep quorum
  role: symptom
  category: cluster
  component: etcd
  match: 'which is not fault tolerant'
  transient: true
  explains: [rollout-incomplete, operator-degraded]
  next: Find the member that is missing or unhealthy.
  examples:
    match: ['etcd cluster has quorum of 2 and 2 healthy members which is not fault tolerant']

- id: etcd-data-corrupt
  title: etcd's data is corrupt
  role: cause
  category: cluster
  component: etcd
  match: ['walpb: crc mismatch', 'failed to find database snapshot file', 'etcdserver: corrupt cluster']
  explains: [etcd-member-unhealthy, operand-waiting, operand-terminated, go-panic]
  next: Replace the member, or restore from a backup if quorum is lost.
  examples:
    match: ['failed to read WAL: walpb: crc mismatch', 'failed to find database snapshot file (snap: snapshot file doesn''t exist)', 'etcdserver: corrupt cluster']

- id: etcd-clock-drift
  title: The clocks of the etcd members differ
  role: cause
  category: cluster
  component: etcd
  match: 'prober found high clock drift'
  transient: true
  next: Check chronyd on the masters.
  examples:
    match: ['{"level":"warn","msg":"prober found high clock drift","clock-drift":"4.1s"}']

- id: leader-election-lost
  title: A controller lost its leader election
  role: symptom
  category: cluster
  match: ['leader ?election lost', 'failed to renew lease ']
  transient: true
  generic: true
  next: Check whether the API server or etcd was reachable at this time.
  examples:
    match: ['F0301 10:00:00.000000 1 server.go:1] leaderelection lost', 'failed to renew lease kube-system/kube-scheduler: timed out']
