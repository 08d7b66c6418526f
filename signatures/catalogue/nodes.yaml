# Nodes: the kubelet, the container runtime and the kernel.

- id: kubelet-silent
  title: The kubelet of {node|a node} stopped posting its status
  role: cause
  category: cluster
  owner: Node / Kubelet
  match: '(?:node "(?P<node>[^"]+)" not ready since .{0,60}?)?Kubelet stopped posting node status'
  transient: true
  explains: [master-not-ready, node-not-ready, unschedulable, replicas-all-missing]
  next: Read the journal and the serial console of {node|the silent node} at this time.
  examples:
    match: ['because NodeStatusUnknown (Kubelet stopped posting node status.)']

- id: node-not-ready
  title: A node went NotReady outside a planned update
  role: symptom
  category: cluster
  owner: Node / Kubelet
  match: ['unexpected node (?:not ready|unreachable) at', 'status is now: NodeNotReady']
  transient: true
  explains: [replica-missing, disruption]
  next: Read the journal of the node in the message at this time.
  examples:
    match: ['node/worker-1 - reason/UnexpectedNotReady unexpected node not ready at from: 2024-03-01', 'Node worker-1 status is now: NodeNotReady']

- id: runtime-stuck
  title: The container runtime on a node does not answer the kubelet
  role: cause
  category: cluster
  owner: Node / CRI-O
  match: ['PLEG is not healthy: pleg was last seen active', 'container runtime is down']
  transient: true
  explains: [master-not-ready, node-not-ready]
  next: Read the CRI-O journal and check the node's load.
  examples:
    match: ['PLEG is not healthy: pleg was last seen active 3m4s ago; threshold is 3m0s', 'container runtime is down']
    miss: ['PLEG is not healthy: pleg has yet to be successful']

- id: runtime-overloaded
  title: CRI-O is too slow to create containers
  role: cause
  category: cluster
  owner: Node / CRI-O
  match: ['timing out in CRI-O due to system load', 'error reserving (?:pod|ctr) name .*name is reserved']
  transient: true
  explains: [sandbox-failed]
  next: Check the node's CPU and disk load, and the stage that CRI-O names.
  examples:
    match: ['Kubelet may be retrying requests that are timing out in CRI-O due to system load', 'error reserving ctr name k8s_a_b for id 1: name is reserved']

- id: runtime-storage-corrupt
  title: CRI-O's image storage on a node is inconsistent
  role: cause
  category: cluster
  owner: Node / CRI-O
  match: ['layer not known', 'readlink /var/lib/containers/storage/overlay\S*: (?:invalid argument|no such file)']
  explains: [sandbox-failed, node-not-ready, probe-failed, image-pull-failed]
  next: Drain the node and run "crio wipe -f"; this usually follows an unclean shutdown.
  examples:
    match: ['error creating pod sandbox with name "k8s_a_b_0": layer not known', 'readlink /var/lib/containers/storage/overlay/l/ABC: no such file or directory']

- id: node-name-mismatch
  title: The kubelet calls its node {name}, which is not the name it registered
  role: cause
  category: cluster
  owner: Node / Kubelet
  match: '"(?P<name>[^"]+)" is forbidden: User "system:node:[^"]+" cannot .{0,160}(?:same name as the requesting node|can only access node lease)'
  explains: [node-not-registered, node-not-ready]
  next: Check the node's host name, and the DHCP or reverse DNS that sets it.
  examples:
    match: ['csinodes.storage.k8s.io "localhost" is forbidden: User "system:node:worker-0" cannot get resource "csinodes": can only access CSINode with the same name as the requesting node']

- id: node-not-registered
  title: The kubelet cannot find its node {node}
  role: symptom
  category: cluster
  owner: Node / Kubelet
  match: '\bnode "(?P<node>[^"]+)" not found'
  transient: true
  generic: true
  next: Look for pending certificate signing requests, and check the node's host name.
  examples:
    match: ['"Error getting node" err="node "worker-0" not found"']

- id: kubelet-start-failed
  title: "{unit} failed to start on a node"
  role: cause
  category: cluster
  owner: Node / Kubelet
  match: '(?:Failed to start|Dependency failed for) (?:\S+\.service - )?(?P<unit>Kubernetes Kubelet|Container Runtime Interface)'
  identity: [unit]
  transient: true
  explains: [kubelet-silent]
  next: Read the unit's own journal just before this line.
  examples:
    match: ['systemd[1]: Dependency failed for Kubernetes Kubelet.']

- id: container-oom-killed
  title: "{container|A container} was OOMKilled for exceeding its memory limit"
  role: cause
  category: cluster
  match:
    - 'container "(?P<container>[^"]+)" is terminated: OOMKilled'
    - 'Container (?P<container>\S+) exited with code \d+, reason OOMKilled'
    - 'container/(?P<container>[\w.-]+) .{0,120}?(?:reason|cause)/OOMKilled'
    - '[rR]eason"?[:=/]? *"?OOMKilled'
    - 'terminated: OOMKilled'
  generic: true
  explains: [container-back-off, probe-failed, operand-terminated]
  next: Compare the container's memory use with its limit.
  examples:
    match:
      - 'Reason: OOMKilled'
      - 'Container test exited with code 137, reason OOMKilled'
      - 'container "etcd" is terminated: OOMKilled: '
      - 'pod/etcd-a node/a container/etcd reason/ContainerExit code/137 cause/OOMKilled'

- id: kernel-oom-kill
  title: The kernel killed {process} for lack of memory
  role: cause
  category: cluster
  match: '[oO]ut of memory: Kill(?:ed)? process \d+ \((?P<process>[^)]+)\)'
  identity: [process]
  transient: true
  explains: [container-back-off, kubelet-silent, probe-failed]
  next: Read the kernel's memory table before this line for what used the memory.
  examples:
    match: ['kernel: Out of memory: Killed process 4242 (prometheus) total-vm:9000000kB']

- id: pod-evicted
  title: A pod was evicted because its node was low on {resource}
  role: cause
  category: cluster
  match: 'The node was low on resource: (?P<resource>[a-z-]+)'
  identity: [resource]
  next: Find what used the node's {resource}.
  examples:
    match: ['Evicted: The node was low on resource: ephemeral-storage.']

- id: disk-full
  title: A disk is full
  role: cause
  category: cluster
  match: '[nN]o space left on device'
  generic: true
  explains: [sandbox-failed, image-pull-failed, os-update-failed, image-build-failed]
  next: Find what filled the file system that the message names.
  examples:
    match: ['write /var/lib/containers/storage/tmp/1: no space left on device']

- id: too-many-open-files
  title: A process ran out of file descriptors or inotify watches
  role: cause
  category: cluster
  match: '[tT]oo many open files'
  generic: true
  next: Check the process for a leak, and fs.inotify.max_user_instances on its node.
  examples:
    match: ['failed to create fsnotify watcher: too many open files']

- id: kernel-panic
  title: A node's kernel panicked
  role: cause
  category: cluster
  owner: RHCOS
  match: 'Kernel panic - not syncing(?:: (?P<reason>[\w :]+))?'
  identity: [reason]
  explains: [kubelet-silent]
  next: Read the call trace in the node's serial console.
  examples:
    match: ['Kernel panic - not syncing: Fatal exception']

- id: kernel-stall
  title: A node's kernel stalled
  role: cause
  category: cluster
  owner: RHCOS
  match: ['BUG: soft lockup - CPU', 'task \S+ blocked for more than \d+ seconds']
  explains: [kubelet-silent, runtime-stuck]
  next: Read the call trace that follows, and check the disk and the hypervisor's load.
  examples:
    match: ['watchdog: BUG: soft lockup - CPU#2 stuck for 26s!', 'INFO: task xfsaild/vda4:611 blocked for more than 122 seconds.']

- id: selinux-denial
  title: SELinux denied {process} access
  role: cause
  category: cluster
  owner: RHCOS
  match: 'avc: +denied +\{ (?P<access>[a-z_ ]+) \} for .*?comm="(?P<process>[^"]+)".*permissive=0'
  identity: [process, access]
  transient: true
  next: Compare the source and target contexts in the message.
  examples:
    match: ['avc:  denied  { write } for  pid=7 comm="crio" name="x" tclass=dir permissive=0']
    miss: ['avc:  denied  { write } for  pid=7 comm="crio" name="x" tclass=dir permissive=1']

- id: ignition-fetch-failed
  title: A machine cannot fetch its Ignition config
  role: cause
  category: install
  component: machine-config
  match: 'GET error: Get "?https://[^ ]+:22623/config/'
  transient: true
  explains: [bootstrap-failed, machines-not-provisioned]
  next: Check DNS, the load balancer and the certificate for port 22623 of api-int.
  examples:
    match: ['ignition[801]: GET error: Get "https://api-int.example.com:22623/config/worker": EOF']
