package cluster

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/signatures"
)

// A stateRule is a signature that tests an object's condition.
type stateRule struct {
	signature    *signatures.Signature
	name, reason *regexp.Regexp
	// files lists the names that a gather may give the file or folder of the kind.
	files []string
}

func stateRules(c *signatures.Catalogue) []stateRule {
	var rules []stateRule
	for _, s := range c.All() {
		if s.State == nil {
			continue
		}
		kind := strings.ToLower(s.State.Kind)
		rules = append(rules, stateRule{
			signature: s,
			// The catalogue has checked its patterns.
			name: regexp.MustCompile(s.State.Name), reason: regexp.MustCompile(s.State.Reason),
			files: []string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"},
		})
	}
	return rules
}

// match returns the hit of the rule in a condition of o, or nil. Besides the named
// groups of its patterns, a hit captures the object's name and namespace and the reason.
func (r stateRule) match(o *object.Object, c object.Condition, now time.Time) *clue {
	want := r.signature.State
	if !strings.EqualFold(want.Kind, o.Kind) || want.Condition != c.Type || want.Status != "" && !strings.EqualFold(want.Status, c.Status) {
		return nil
	}
	if want.For > 0 && (c.Since.IsZero() || now.Sub(c.Since) < want.For) {
		return nil
	}
	captures := map[string]string{"name": o.Name, "namespace": o.Namespace, "reason": c.Reason}
	if !capture(r.name, o.Name, captures) || !capture(r.reason, c.Reason, captures) {
		return nil
	}
	p := passage(tellingLine(c.Message, c.Reason))
	p.Time = c.Since
	return &clue{Hit: signatures.Hit{Signature: r.signature, End: len(p.Text), Captures: captures}, passage: p, direct: true}
}

func capture(re *regexp.Regexp, s string, captures map[string]string) bool {
	m := re.FindStringSubmatch(s)
	for i, name := range re.SubexpNames() {
		if m != nil && name != "" {
			captures[name] = m[i]
		}
	}
	return m != nil
}

// applyStates gives each hit of a state signature to the fault of its object,
// making one if the state rules found none. A hit of noise excuses the fault instead.
func (j *judge) applyStates() {
	for _, o := range j.objects {
		for _, c := range o.Conditions {
			for _, rule := range j.states() {
				if hit := rule.match(o, c, j.now); hit != nil {
					j.applyState(o, c, hit)
				}
			}
		}
	}
}

func (j *judge) applyState(o *object.Object, c object.Condition, hit *clue) {
	i := slices.IndexFunc(j.faults, func(f *fault) bool { return f.object == o })
	switch noise := hit.Signature.Role == signatures.Noise; {
	case noise && i >= 0 && j.faults[i].condition == c.Type:
		j.faults[i].firm = false
	case noise:
	case i >= 0:
		j.faults[i].clues = append(j.faults[i].clues, hit)
		j.faults[i].firm = j.faults[i].firm || !hit.Signature.Transient
	default:
		f := j.add(conditionFault(otherFault, o, c))
		f.clues, f.firm = append(f.clues, hit), !hit.Signature.Transient
	}
}
