package releasewatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/payload/source"
)

// A streamState is what the poll remembers of one route. It holds names and times, never text from a log.
type streamState struct {
	// Started is when the route was first polled, and Listed when the controller last answered.
	Started time.Time `json:"started"`
	Listed  time.Time `json:"listed,omitzero"`
	// Payloads holds, by name, those that were seen running or rejected.
	Payloads map[string]*payloadState `json:"payloads"`
}

type payloadState struct {
	// Built is the time in the payload's name, or else when it was first seen.
	Built time.Time `json:"built"`
	// Ignored marks a payload whose rejection was no longer news when it was first seen.
	Ignored bool `json:"ignored,omitempty"`
	// FailedAt holds when each blocking job was first seen to have failed, by its name and attempt.
	FailedAt map[string]time.Time `json:"failed_at,omitempty"`
	// Opened is when the payload was found to need a message.
	Opened time.Time `json:"opened,omitzero"`
	// Queued is when its last update was queued, and Checksum stands for what was known then.
	Queued   time.Time `json:"queued,omitzero"`
	Checksum string    `json:"checksum,omitempty"`
}

func stateName(route config.StreamRoute) string {
	return "release-watch/" + route.Stream + "/" + route.Channel
}

func loadState(ctx context.Context, db *store.DB, route config.StreamRoute, now time.Time) (*streamState, error) {
	state := &streamState{Started: now, Payloads: map[string]*payloadState{}}
	stored, err := db.State(ctx, stateName(route))
	if err != nil || stored == "" {
		return state, err
	}
	if err := json.Unmarshal([]byte(stored), state); err != nil {
		return nil, fmt.Errorf("state %s: %w", stateName(route), err)
	}
	return state, nil
}

func (s *streamState) save(ctx context.Context, tx *sql.Tx, route config.StreamRoute) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return store.SetState(ctx, tx, stateName(route), string(encoded))
}

// follow notes a payload's phase. It returns the payload's state if its jobs are worth a look, and otherwise nil.
func (s *streamState) follow(tag payloadtag.Tag, phase string, now time.Time) *payloadState {
	p := cmp.Or(s.Payloads[tag.Name], &payloadState{Built: cmp.Or(tag.Built(), now)})
	isOpen := !p.Opened.IsZero()
	mayOpen := phase == source.PhaseReady || phase == source.PhaseRejected
	if p.Ignored || now.Sub(p.Built) > followFor || (!isOpen && !mayOpen) {
		return nil
	}
	s.Payloads[tag.Name] = p
	if !isOpen && phase == source.PhaseRejected {
		if !s.isNews(tag, now) {
			p.Ignored = true
			return nil
		}
		p.Opened = now
	}
	return p
}

// isNews reports whether a rejection that is seen for the first time is known to be recent.
// The controller gives it no time, but it came after the payload was built and after the last listing.
func (s *streamState) isNews(tag payloadtag.Tag, now time.Time) bool {
	if s.Listed.IsZero() && tag.Built().Before(s.Started) {
		return false
	}
	return now.Sub(tag.Built()) <= maxNewsAge || now.Sub(s.Listed) <= maxNewsAge
}

// endPoll notes that the controller has answered, and drops the payloads whose names show them to be old.
// A published release has no time in its name, so it stays: it would be taken for a new one.
func (s *streamState) endPoll(now time.Time) {
	s.Listed = now
	maps.DeleteFunc(s.Payloads, func(name string, p *payloadState) bool {
		_, isDated := payloadtag.Parse(name)
		return isDated && now.Sub(p.Built) > followFor
	})
}

// note takes in a payload's results and the payloads that came later, and reports whether an update is due.
func (p *payloadState) note(release *source.Release, later []source.Listed, now time.Time) (isDue bool) {
	if p.Opened.IsZero() {
		if !p.noteFailures(release, now) {
			return false
		}
		p.Opened = now
	}
	sum := checksum(release, later)
	if sum == p.Checksum && now.Sub(p.Queued) < refreshEvery {
		return false
	}
	p.Checksum = sum
	p.Queued = now
	p.FailedAt = nil
	return true
}

// noteFailures reports whether a blocking job has failed for good.
func (p *payloadState) noteFailures(release *source.Release, now time.Time) (isFinal bool) {
	before := p.FailedAt
	p.FailedAt = map[string]time.Time{}
	for _, job := range release.Jobs {
		if job.Blocking && job.State == source.JobFailed {
			attempt := fmt.Sprint(job.Name, "/", job.Retries)
			p.FailedAt[attempt] = cmp.Or(before[attempt], now)
			isFinal = isFinal || now.Sub(p.FailedAt[attempt]) >= retryTime
		}
	}
	return isFinal
}

// checksum changes with what a payload's answer is made from: its verdict, its
// blocking jobs, its other failed jobs, and the payloads that came later.
func checksum(release *source.Release, later []source.Listed) string {
	isLeftOut := func(j source.Job) bool { return !j.Blocking && j.State != source.JobFailed }
	jobs := slices.DeleteFunc(slices.Clone(release.Jobs), isLeftOut)
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, release.Phase, jobs, later)))
}
