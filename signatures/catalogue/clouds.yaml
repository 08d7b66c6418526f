# Refusals and outages of the clouds.

- id: aws-limit-exceeded
  title: "The AWS account is at a limit: {limit}"
  role: cause
  category: infra
  match: ['(?P<limit>(?:Address|Vcpu|Vpc|NatGateway|Instance|InternetGateway|Volume|SecurityGroup|RulesPerSecurityGroup|VpcEndpoint|NetworkInterface|Route)LimitExceeded)', '(?P<limit>TooMany(?:Buckets|LoadBalancers|TargetGroups|HostedZones))', 'LimitExceeded: Cannot exceed quota for (?P<limit>\w+)']
  identity: [limit]
  explains: &provisioning [asset-failed, infrastructure-not-ready, machines-not-provisioned, workers-missing, ingress-load-balancer-pending, bootstrap-failed]
  next: Remove leaked resources from the account, or raise the limit.
  examples:
    match: ['VpcLimitExceeded: The maximum number of VPCs has been reached.', 'api error TooManyBuckets: You have attempted to create more buckets than allowed', 'LimitExceeded: Cannot exceed quota for RolesPerAccount: 1000']

- id: aws-no-capacity
  title: AWS has no capacity for the instance type in that zone
  role: cause
  category: infra
  match: 'InsufficientInstanceCapacity'
  retry: true
  transient: true
  explains: *provisioning
  next: Retry, or use another zone or instance type.
  examples:
    match: ['InsufficientInstanceCapacity: We currently do not have sufficient m6a.xlarge capacity']

- id: aws-throttled
  title: AWS is throttling the account's requests
  role: cause
  category: infra
  match: ['RequestLimitExceeded', 'Throttling(?:Exception)?: Rate exceeded']
  retry: true
  transient: true
  explains: *provisioning
  next: Retry when fewer jobs share the account.
  examples:
    match: ['RequestLimitExceeded: Request limit exceeded.', 'api error Throttling: Rate exceeded']

- id: aws-permission-missing
  title: The AWS user lacks a permission {action|}
  role: cause
  category: install
  match: ['is not authorized to perform: (?P<action>[\w-]+:\w+)', 'UnauthorizedOperation: You are not authorized to perform this operation']
  identity: [action]
  transient: true
  explains: *provisioning
  next: Add the permission to the user's policy; CloudTrail names the refused action.
  examples:
    match: ['User: arn:aws:iam::1:user/ci is not authorized to perform: iam:CreateRole', 'UnauthorizedOperation: You are not authorized to perform this operation.']

- id: aws-credentials-invalid
  title: AWS does not accept the credentials
  role: cause
  category: infra
  match: ['InvalidClientTokenId', 'AWS was not able to validate the provided access credentials', 'security token included in the request is (?:expired|invalid)']
  transient: true
  explains: *provisioning
  next: Check whether the key was rotated, and the machine's clock.
  examples:
    match: ['api error InvalidClientTokenId', 'AuthFailure: AWS was not able to validate the provided access credentials', 'The security token included in the request is expired']

- id: gcp-quota-exceeded
  title: The GCP project is at its {quota} quota
  role: cause
  category: infra
  match: ['Quota ''(?P<quota>\w+)'' exceeded', 'Quota exceeded for quota metric ''(?P<quota>[^'']+)''']
  identity: [quota]
  explains: *provisioning
  next: Remove leaked resources from the project, or raise the quota.
  examples:
    match: ['Quota ''CPUS'' exceeded. Limit: 2400.0 in region us-central1.', 'Quota exceeded for quota metric ''Read requests'' and limit']

- id: gcp-no-capacity
  title: GCP has no capacity in that zone
  role: cause
  category: infra
  match: ['ZONE_RESOURCE_POOL_EXHAUSTED', 'does not have enough resources available to fulfill the request']
  retry: true
  explains: *provisioning
  next: Retry, or use another zone or machine type.
  examples:
    match: ['code: ZONE_RESOURCE_POOL_EXHAUSTED', 'The zone ''us-east1-b'' does not have enough resources available to fulfill the request.']

- id: gcp-permission-missing
  title: The GCP account lacks {permission}
  role: cause
  category: install
  match: 'googleapi: Error 403: (?:Required|Permission) ''?(?P<permission>\w+\.[\w.]+\w)'
  identity: [permission]
  transient: true
  explains: *provisioning
  next: Grant {permission} to the service account.
  examples:
    match: ['googleapi: Error 403: Required ''compute.firewalls.create'' permission for project']

- id: gcp-server-error
  title: A GCP API answers {status}
  role: cause
  category: infra
  match: 'googleapi: Error (?P<status>5\d\d|429)'
  retry: true
  transient: true
  explains: *provisioning
  next: Check Google Cloud's status page.
  examples:
    match: ['googleapi: Error 503: Internal error. Please try again, backendError']

- id: azure-quota-exceeded
  title: The Azure subscription is at a quota
  role: cause
  category: infra
  match: ['exceeding approved (?P<quota>[\w ]+?) quota', '(?P<quota>PublicIPCountLimitReached|RoleAssignmentLimitExceeded|ResourceGroupQuotaExceeded)']
  identity: [quota]
  explains: *provisioning
  next: Remove leaked resource groups, or raise the quota.
  examples:
    match: ['Operation could not be completed as it results in exceeding approved standardDSv3Family Cores quota.', 'Code="PublicIPCountLimitReached"']

- id: azure-no-capacity
  title: Azure has no capacity for the VM size in that zone
  role: cause
  category: infra
  match: 'SkuNotAvailable|AllocationFailed|OverconstrainedZonalAllocationRequest'
  retry: true
  explains: *provisioning
  next: Retry, or use another region or size.
  examples:
    match: ['Code="ZonalAllocationFailed"', 'ERROR CODE: SkuNotAvailable']

- id: azure-os-provisioning-timeout
  title: An Azure VM did not finish booting in time
  role: cause
  category: install
  match: 'OSProvisioningTimedOut'
  explains: *provisioning
  next: Read the VM's serial console; it usually failed to fetch its Ignition config.
  examples:
    match: ['Code="OSProvisioningTimedOut" Message="OS Provisioning for VM did not finish in the allotted time."']

- id: azure-credentials-invalid
  title: "Microsoft Entra refuses the credentials: {code}"
  role: cause
  category: infra
  match: '(?P<code>AADSTS[1579]\d+)'
  identity: [code]
  transient: true
  explains: *provisioning
  next: Check whether the service principal's secret has expired.
  examples:
    match: ['AADSTS7000222: The provided client secret keys for app are expired.']

- id: azure-permission-missing
  title: The Azure identity may not {action}
  role: cause
  category: install
  match: 'does not have authorization to perform action ''(?P<action>[^'']+)'''
  identity: [action]
  transient: true
  explains: *provisioning
  next: Check the identity's role assignments; new ones take minutes to apply.
  examples:
    match: ['The client ''1'' does not have authorization to perform action ''Microsoft.Network/dnsZones/read'' over scope']

- id: installer-quota-check
  title: The installer's quota check finds too little {quota}
  role: cause
  category: infra
  match: 'error\(MissingQuota\): (?P<quota>[\w./-]+)'
  identity: [quota]
  explains: *provisioning
  next: Remove leaked resources, or raise the quota.
  examples:
    match: ['error(MissingQuota): ec2/L-0263D0A3 is not available in us-east-1 because the required number of resources (6) is more than the limit of 5']

- id: openstack-no-capacity
  title: OpenStack has no room for a server
  role: cause
  category: infra
  match: ['No valid host was found', 'Quota exceeded for (?:cores|instances|ram|resources)']
  retry: true
  explains: *provisioning
  next: Check the hypervisors' capacity and the project's quota.
  examples:
    match: ['No valid host was found. There are not enough hosts available.', 'Quota exceeded for cores: Requested 8']

- id: vsphere-login-failed
  title: vCenter refuses the credentials
  role: cause
  category: infra
  match: 'Cannot complete login due to an incorrect user name or password'
  explains: *provisioning
  next: Check the vCenter account, and whether it is locked.
  examples:
    match: ['ServerFaultCode: Cannot complete login due to an incorrect user name or password.']
