// Package bot listens and answers: in Slack, on Jira issues and pull requests,
// to Prow's results, in digests and on web pages. Every trigger becomes a
// durable job, and every answer is posted once and afterwards edited. It may
// import any package of ours but cmd.
package bot
