package report

import "encoding/json"

// Advice is what to do about a payload, or about one of its incidents.
type Advice string

// The kinds of advice.
const (
	// Revert is given only for a suspect with high confidence.
	Revert Advice = "revert"
	// Retry is given for a fault of CI, a cloud or an outside service, with no suspect above low.
	Retry       Advice = "retry"
	Investigate Advice = "investigate"
	// NoAction is given if nothing blocks the payload, or a later payload has mended what did.
	NoAction Advice = "none"
)

// A Payload is the answer for one build of a release stream.
type Payload struct {
	Tag    string `json:"tag"`
	Stream string `json:"stream"`
	// URL is the payload's page on the release controller.
	URL string `json:"url,omitempty"`
	// Phase is the controller's word, such as Ready, Accepted or Rejected. It is "" if the controller did not say.
	Phase string `json:"phase"`
	// BlockingJobs counts the jobs that must pass, and PendingJobs those of them that have not ended.
	BlockingJobs int `json:"blocking_jobs"`
	PendingJobs  int `json:"pending_jobs,omitempty"`
	// RetryPassed lists the blocking jobs that failed at first, and passed when they were run again.
	RetryPassed []string `json:"retry_passed,omitempty"`

	Advice Advice `json:"advice"`
	// Next gives the advice in words.
	Next string `json:"next"`

	// Failures has an entry for each failed run: the last attempts of blocking jobs first.
	Failures []FailedRun `json:"failures"`
	// Incidents and Suspects are listed best first. Those that block the payload come before the others.
	Incidents []Incident `json:"incidents"`
	Suspects  []Suspect  `json:"suspects"`
}

// MarshalJSON writes empty lists as [].
func (p Payload) MarshalJSON() ([]byte, error) {
	type plain Payload
	p.Failures = orEmpty(p.Failures)
	p.Incidents = orEmpty(p.Incidents)
	p.Suspects = orEmpty(p.Suspects)
	return json.Marshal(plain(p))
}

// A FailedRun is a failed run of one of a payload's jobs.
type FailedRun struct {
	// Job is the controller's short name for the job.
	Job      string `json:"job"`
	URL      string `json:"url"`
	Blocking bool   `json:"blocking"`
	// Attempts counts the job's runs on this payload.
	Attempts int `json:"attempts"`
	// Retried marks an earlier attempt, and RetryPassed one whose job passed in the end.
	Retried     bool `json:"retried,omitempty"`
	RetryPassed bool `json:"retry_passed,omitempty"`
	// Since and Incident are the Since and the ID of its incident.
	Since    string `json:"since"`
	Incident string `json:"incident,omitempty"`
	// Cause is nil if the run was not read, or shows none.
	Cause *Cause `json:"cause"`
}

// An Incident is a set of failures that have one cause, or that began in one payload and blame one component.
type Incident struct {
	// ID is the same in every payload that the incident lasts for.
	ID    string `json:"id"`
	Cause Cause  `json:"cause"`
	// Jobs holds the controller's names, blocking jobs first.
	Jobs []string `json:"jobs"`
	// Blocking says that the incident is in an attempt of a blocking job that failed in the end, or is being retried.
	Blocking bool `json:"blocking"`
	// RetryPassed lists the jobs that passed when they were run again.
	RetryPassed []string `json:"retry_passed,omitempty"`

	// Since is the first payload that is known to have the incident.
	Since string `json:"since"`
	// LastGood is the newest payload before Since in which one of the jobs passed, or "".
	LastGood string `json:"last_good,omitempty"`
	// New says that the payload before this one is known to be without the incident.
	New bool `json:"new"`
	// Changelog links the list of what came between LastGood and Since, and Pulls counts its pull requests.
	Changelog string `json:"changelog,omitempty"`
	Pulls     int    `json:"pulls,omitempty"`
	// PassesIn is the first later payload in which all the jobs passed, or "".
	PassesIn string `json:"passes_in,omitempty"`

	Advice Advice `json:"advice"`
	Bugs   []Bug  `json:"bugs,omitempty"`
}

// A Suspect is a pull request that may have caused a failure. Its author is never named.
type Suspect struct {
	URL string `json:"url"`
	// Name is ORG/REPO#NUMBER.
	Name       string     `json:"name"`
	Title      string     `json:"title"`
	Confidence Confidence `json:"confidence"`
	// Why is a sentence that can be checked. LineURL links the changed line that it speaks of, if there is one.
	Why     string `json:"why"`
	LineURL string `json:"line_url,omitempty"`
	// Jobs are those that it may have broken.
	Jobs []string `json:"jobs"`
	// Incident is the ID of the incident for which it ranks best. It is "" in the report of a run.
	Incident string `json:"incident,omitempty"`

	// RevertedBy or FixedBy links a later pull request, which the payload MendedIn holds.
	RevertedBy string `json:"reverted_by,omitempty"`
	FixedBy    string `json:"fixed_by,omitempty"`
	MendedIn   string `json:"mended_in,omitempty"`
}
