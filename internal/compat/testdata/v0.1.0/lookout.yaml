# Every setting of this release, none at its default.
listen: 0.0.0.0:9080
budgets: {slack: 200, jira: 30, github: 40, "slack:C0ALERTS": 20}
requests: {body_bytes: 1048576, links: 5, per_user: 100}
queue: {workers: 2, background_workers: 6, lease: 30s, grace: 20s}
web:
  listen: 127.0.0.1:9081
  public_url: https://lookout.example.com
gcs:
  endpoint: https://storage.example.com
  buckets: [example-results]
  private_buckets: [example-private]
  credentials_file: /etc/lookout/gcs.json
  timeout: 45s
  parallel: 8
limits:
  inflated_bytes: 50GB
  archive_depth: 3
  archive_members: 500000
  zip_bytes: 64MiB
  line_bytes: 1048576
  yaml_aliases: 500
  yaml_depth: 100
  xml_depth: 50
  run_files: 300
  time: 10m
  linked_runs: 2
  child_runs: 10
  passing_runs: 1
  attachments: 4
  attachment_bytes: 1.5Gi
slack:
  api_url: https://slack.example.com/api/
  watch: [C0WATCH]
  alerts: C0ALERTS
prow:
  jobs: ["^periodic-demo-"]
  bucket: example-results
  poll: 2m
  subscription: projects/example/subscriptions/lookout
  credentials_file: /etc/lookout/pubsub.json
  routes:
    - {jobs: "^periodic-demo-.*upgrade", channel: C0UPGRADE, after: 2}
jira:
  url: https://issues.example.com
  projects: [DEMO]
  comment: true
  poll: 90s
  visibility: {type: group, value: Staff}
  opt_out_label: quiet
bugzilla:
  url: https://bugzilla.example.com
  products: [Example Platform]
github:
  api_url: https://github.example.com/api/v3
  issues: [example/widget]
  comment: [example/widget]
history:
  retention_days: 30
  blocking: ["-e2e-aws-upgrade$"]
  release_controller: https://ARCH.releases.example.com
digests:
  - {name: upgrades, jobs: upgrade, channel: C0UPGRADE, schedule: "30 7 * * 1-5", time_zone: Europe/Prague}
audiences:
  - at: [terminal, "slack:C0UPGRADE"]
    sees: ["bucket:example-private"]
