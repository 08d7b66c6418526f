# Pod networking, DNS, TLS and ingress.

- id: cni-config-missing
  title: "A node has no pod network: its CNI configuration is missing"
  role: cause
  category: cluster
  component: network
  match: '[nN]o CNI configuration file in /\S+'
  transient: true
  explains: [master-not-ready, node-not-ready, sandbox-failed, replicas-all-missing, unschedulable]
  next: Read the logs of the ovnkube-node and multus pods on the node that reports it.
  examples:
    match: ['Network plugin returns error: no CNI configuration file in /etc/kubernetes/cni/net.d/. Has your network provider started?']

- id: sandbox-failed
  title: A pod's sandbox could not be created
  role: symptom
  category: cluster
  component: network
  match: 'Failed to create pod sandbox'
  transient: true
  generic: true
  next: Read the end of the message, and the CRI-O journal on the pod's node.
  examples:
    match: ['Failed to create pod sandbox: rpc error: code = Unknown desc = failed to create pod network sandbox']

- id: ovn-port-binding-timeout
  title: OVN did not wire up a pod in time
  role: cause
  category: cluster
  component: ovn-kubernetes
  match: ['timed out waiting for OVS port binding', 'failed to get pod annotation: timed out waiting for annotations']
  transient: true
  explains: [sandbox-failed]
  next: Read the ovn-controller and ovnkube-controller logs on the pod's node.
  examples:
    match: ['failed to configure pod interface: timed out waiting for OVS port binding (ovn-installed)', 'failed to get pod annotation: timed out waiting for annotations: context deadline exceeded']

- id: ovs-stalled
  title: Open vSwitch stalled on a node
  role: cause
  category: cluster
  component: ovn-kubernetes
  match: 'Unreasonably long \d{5,}ms poll interval'
  transient: true
  explains: [ovn-port-binding-timeout, disruption]
  next: Check the node's CPU use at this time.
  examples:
    match: ['timeval|WARN|Unreasonably long 14021ms poll interval (2ms user, 0ms system)']
    miss: ['timeval|WARN|Unreasonably long 1021ms poll interval (2ms user, 0ms system)']

- id: pod-addresses-exhausted
  title: A node has no pod addresses left
  role: cause
  category: cluster
  component: network
  match: ['no IP addresses available in range set', 'failed to assign pod addresses.*(?:range is full|subnet address pool exhausted)']
  explains: [sandbox-failed]
  next: Look for leaked addresses, and compare the host prefix with the number of pods.
  examples:
    match: ['failed to allocate for range 0: no IP addresses available in range set: 10.128.0.1-10.128.1.254', 'failed to assign pod addresses for pod a/b on switch w-0, err: range is full', 'failed to assign pod addresses for default/a/b: subnet address pool exhausted']

- id: network-rollout-hung
  title: "The network operator's rollout of {workload} is stuck"
  role: symptom
  category: cluster
  component: network
  match: '(?:DaemonSet|Deployment) "/?(?P<workload>[^"]+)" rollout is not making progress'
  identity: [workload]
  explains: [operator-degraded]
  next: Find the pod of {workload} that is not ready, and check its node.
  examples:
    match: ['DaemonSet "/openshift-multus/multus" rollout is not making progress - last change 2024-03-01T10:00:00Z']

- id: api-name-unresolved
  title: The cluster's {name} name is not in DNS
  role: cause
  category: install
  match: 'lookup (?P<name>api(?:-int)?)\.[\w.-]+(?: on \S+)?: no such host'
  identity: [name]
  transient: true
  explains: [dns-no-such-host, bootstrap-failed, api-never-came-up, connection-refused]
  next: Check that the {name} record exists and that the machine's resolver serves its zone.
  examples:
    match: ['dial tcp: lookup api-int.demo.example.com on 10.0.0.2:53: no such host']

- id: dns-no-such-host
  title: The name {host} does not resolve
  role: cause
  category: cluster
  component: dns
  match: 'lookup (?P<host>[\w.-]+)(?: on \S+)?: no such host'
  identity: [host]
  transient: true
  explains: [route-unreachable, canary-failing, registry-unreachable, image-pull-failed]
  next: Check the record for {host} and the resolver in use.
  examples:
    match: ['dial tcp: lookup mirror.example.com on 10.0.0.2:53: no such host']

- id: dns-timeout
  title: "The DNS lookup of {host} gets no answer"
  role: cause
  category: cluster
  component: dns
  match:
    - 'lookup (?P<host>[\w.-]+) on (?P<server>\S+):53: (?:server misbehaving|(?:read|dial|write) udp [^ ]+ (?:i/o timeout|[a-z]+: [a-z ]+))'
    - 'lookup (?P<host>[\w.-]+): i/o timeout'
  transient: true
  explains: [route-unreachable, canary-failing, registry-unreachable, image-pull-failed, io-timeout, host-command-failed]
  identity: [host]
  next: Check the path to the resolver {server|that /etc/resolv.conf names}, from the host or pod that logged this.
  examples:
    match: ['lookup quay.io on 10.0.0.2:53: read udp 10.0.0.7:41234->10.0.0.2:53: i/o timeout', 'lookup quay.io on 10.0.0.2:53: server misbehaving', 'dial tcp: lookup quay.io: i/o timeout']

- id: connection-refused
  title: Connections to port {port} are refused
  role: symptom
  match: ['dial tcp \S+:(?P<port>\d+): connect: connection refused', 'The connection to the server \S+:(?P<port>\d+) was refused']
  identity: [port]
  transient: true
  generic: true
  next: Find out why nothing listened on port {port}; read that server's own log.
  examples:
    match: ['dial tcp 10.0.0.5:6443: connect: connection refused', 'The connection to the server api.example.com:6443 was refused - did you specify the right host or port?']

- id: io-timeout
  title: Connections to port {port} time out
  role: symptom
  match: 'dial tcp \S+:(?P<port>\d+): (?:i/o timeout|connect: (?:connection timed out|no route to host|network is unreachable))'
  identity: [port]
  transient: true
  generic: true
  next: Check the route, firewall and load balancer in front of that address.
  examples:
    match: ['dial tcp 172.30.0.1:443: i/o timeout', 'dial tcp 10.0.0.5:10250: connect: no route to host']

- id: connection-lost
  title: An open connection was cut
  role: symptom
  match: ['read: connection reset by peer', 'http2: client connection lost']
  transient: true
  generic: true
  next: Check whether the server or its load balancer restarted at this time.
  examples:
    match: ['read tcp 10.0.0.7:5000->10.0.0.5:6443: read: connection reset by peer', 'http2: client connection lost']

- id: tls-handshake-timeout
  title: A TLS handshake timed out
  role: symptom
  match: 'net/http: TLS handshake timeout'
  generic: true
  next: Check the server's load, and the MTU on the path to it.
  examples:
    match: ['Get "https://172.30.0.1:443/api": net/http: TLS handshake timeout']

- id: certificate-expired
  title: "{subject|A connection}: the certificate has expired, or a clock is wrong"
  role: cause
  category: cluster
  match: 'x509: certificate has expired or is not yet valid'
  explains: [bootstrap-failed, api-never-came-up, connection-refused, kubelet-silent, ignition-fetch-failed, operator-degraded, webhook-failing, registry-unreachable]
  identity: [subject]
  next: Compare the two times in the message. Ignition configs hold certificates that last 24 hours.
  examples:
    match: ['x509: certificate has expired or is not yet valid: current time 2024-03-03T10:00:00Z is after 2024-03-02T10:00:00Z']

- id: certificate-untrusted
  title: A certificate is signed by an unknown authority
  role: cause
  category: cluster
  match: 'x509: certificate signed by unknown authority'
  transient: true
  generic: true
  explains: [route-unreachable, canary-failing, registry-unreachable, webhook-failing, image-pull-failed]
  next: Check which CA bundle the client uses, and whether a proxy or a rotation changed the certificate.
  examples:
    match: ['tls: failed to verify certificate: x509: certificate signed by unknown authority']

- id: certificate-wrong-name
  title: A certificate is not valid for {name}
  role: cause
  category: cluster
  match: 'x509: certificate is (?:valid for .{1,600}?, not|not valid for any names, but wanted to match) (?P<name>[\w.:-]*\w)'
  identity: [name]
  transient: true
  explains: [route-unreachable, webhook-failing]
  next: Check which server answers for {name}.
  examples:
    match: ['x509: certificate is valid for a.example.com, b.example.com, not c.example.com']

- id: canary-failing
  title: "The ingress canary route checks are failing"
  role: cause
  category: cluster
  component: ingress
  match: 'Canary route checks for the default ingress controller are failing'
  explains: [route-unreachable, operator-degraded]
  next: Check the wildcard DNS record, the load balancer and the router pods.
  examples:
    match: ['CanaryChecksSucceeding=False (CanaryChecksRepetitiveFailures: Canary route checks for the default ingress controller are failing)']

- id: ingress-load-balancer-pending
  title: The ingress load balancer was not provisioned
  role: cause
  category: cluster
  component: ingress
  match: 'LoadBalancerReady=False \((?P<reason>\w+)'
  identity: [reason]
  transient: true
  explains: [canary-failing, route-unreachable, ingress-dns-not-ready]
  next: Read the cloud controller manager's log.
  examples:
    match: ['LoadBalancerReady=False (SyncLoadBalancerFailed: The service-controller component is reporting events)']

- id: ingress-dns-not-ready
  title: The ingress wildcard DNS record was not published
  role: cause
  category: cluster
  component: ingress
  match: 'DNSReady=False \((?:FailedZones|NoZones)'
  explains: [canary-failing, route-unreachable, dns-no-such-host]
  next: Read the status of the DNSRecord in openshift-ingress-operator.
  examples:
    match: ['DNSReady=False (FailedZones: The record failed to provision in some zones)']

- id: route-unreachable
  title: The OAuth or console route cannot be reached
  role: symptom
  category: cluster
  component: ingress
  match: ['OAuthServerRouteEndpointAccessibleController(?:Available|Degraded): ', 'RouteHealth(?:Available|Degraded): (?:failed to GET route|route not yet available)']
  transient: true
  explains: [operator-degraded, operator-unavailable]
  next: Check the ingress operator first.
  examples:
    match: ['OAuthServerRouteEndpointAccessibleControllerAvailable: Get "https://oauth.apps.example.com/healthz": EOF', 'RouteHealthAvailable: failed to GET route (https://console.apps.example.com)']

- id: well-known-not-served
  title: A kube-apiserver does not serve the OAuth discovery document yet
  role: symptom
  category: cluster
  component: kube-apiserver
  match: 'The well-known endpoint is not yet available'
  transient: true
  explains: [operator-unavailable]
  next: Check that kube-apiserver has rolled out on every master.
  examples:
    match: ['WellKnownAvailable: The well-known endpoint is not yet available: need at least 3 kube-apiservers, got 2']
