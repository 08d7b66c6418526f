# How the cluster operators depend on each other, and what each looks after.
# docs/signatures.md explains the fields. A file of this form in your own folder
# of signatures is laid over this one, an operator at a time.
operators:
  network:
    foundation: true
    namespaces: [openshift-ovn-kubernetes, openshift-sdn, openshift-multus]
    on_every_node: true
    outlasts_drain: true
    pod_network: true
  etcd:
    foundation: true
    needs: [network]
    manages: [EtcdMember]
    static_pods: Etcd
    outlasts_drain: true
  kube-apiserver:
    foundation: true
    needs: [etcd]
    static_pods: KubeAPIServer
    outlasts_drain: true
  kube-controller-manager: {static_pods: KubeControllerManager}
  kube-scheduler: {static_pods: KubeScheduler}
  machine-config:
    namespaces: [openshift-machine-config-operator]
    manages: [MachineConfigPool]
    on_every_node: true
  machine-api: {needs: [cloud-credential], manages: [Machine]}
  control-plane-machine-set: {needs: [machine-api], manages: [Machine]}
  cluster-autoscaler: {needs: [machine-api]}
  dns: {on_every_node: true, outlasts_drain: true}
  node-tuning: {on_every_node: true}
  storage: {needs: [cloud-credential], on_every_node: true}
  ingress: {needs: [machine-api, cloud-controller-manager, dns], on_every_node: true}
  image-registry: {needs: [openshift-apiserver, storage, machine-api], on_every_node: true}
  monitoring: {needs: [ingress, openshift-apiserver, storage], on_every_node: true}
  authentication: {needs: [ingress, openshift-apiserver]}
  console: {needs: [authentication]}
  openshift-samples: {needs: [image-registry]}
  marketplace: {add_on_pods: true}
