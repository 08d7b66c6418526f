package cluster

import (
	"cmp"
	"io"
	"path"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
)

// A signal is bad news from something that is not an object: etcd's own
// health check, a firing alert, a service of the bootstrap host.
type signal struct {
	format          format
	name, namespace string
	since           time.Time
	text            object.Text
	// over says that the service has since succeeded.
	over bool
}

// maxSignals bounds the signals of one file.
const maxSignals = 100

func (c *Collector) addSignals(s source, r io.Reader) error {
	read := map[format]func(object.Value) []signal{
		etcdHealth: readEndpoint, etcdAlarms: readAlarms, alertRules: readAlerts, serviceRecords: readServiceRecord,
	}[s.format]
	var found []signal
	err := object.Each(s.path, r, c.yaml, read, func(more []signal) {
		if s.format == serviceRecords && len(more) > 0 {
			found = found[:0] // only a service's last result holds
		}
		found = append(found, more[:min(len(more), maxSignals-len(found))]...)
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, signal := range found {
		signal.format = s.format
		signal.name = cmp.Or(signal.name, strings.TrimSuffix(path.Base(s.path), ".json"))
		if !signal.over {
			signal.text = signal.text.Tail(maxWarning)
			c.signals = append(c.signals, signal)
		}
	}
	return err
}

func readEndpoint(v object.Value) []signal {
	health := v.Get("health")
	// Some releases also list a socket of each member, which never answers.
	if health.String() != "false" || strings.HasPrefix(v.Get("endpoint").String(), "unix") {
		return nil
	}
	return []signal{{name: v.Get("endpoint").String(), text: firstText(v.Get("error").Text(), health.Entry())}}
}

func readAlarms(v object.Value) (found []signal) {
	names := map[string]string{"1": "NOSPACE", "2": "CORRUPT"}
	for item := range v.Get("alarms").Items() {
		if alarm := item.Get("alarm"); alarm.String() != "" {
			found = append(found, signal{name: cmp.Or(names[alarm.String()], alarm.String()), text: alarm.Entry()})
		}
	}
	return found
}

// readAlerts reads the critical alerts that fire. Healthy clusters fire lesser ones.
func readAlerts(v object.Value) (found []signal) {
	for group := range v.Get("data", "groups").Items() {
		for rule := range group.Get("rules").Items() {
			for alert := range rule.Get("alerts").Items() {
				labels, notes := alert.Get("labels"), alert.Get("annotations")
				if alert.Get("state").String() != "firing" || labels.Get("severity").String() != "critical" {
					continue
				}
				found = append(found, signal{
					name: labels.Get("alertname").String(), namespace: labels.Get("namespace").String(), since: alert.Get("activeAt").Time(),
					text: firstText(notes.Get("description").Text(), notes.Get("message").Text(), labels.Get("alertname").Entry()),
				})
			}
		}
	}
	return found
}

// readServiceRecord reads an entry that a service of the bootstrap host wrote about its progress.
func readServiceRecord(v object.Value) []signal {
	switch result := v.Get("result"); {
	case result.String() == "failure":
		return []signal{{text: firstText(v.Get("errorMessage").Text(), result.Entry())}}
	case result.String() == "success" && v.Get("phase").String() == "service end":
		return []signal{{over: true}}
	}
	return nil
}

func firstText(texts ...object.Text) object.Text {
	for _, t := range texts {
		if strings.TrimSpace(t.S) != "" {
			return t
		}
	}
	return object.Text{}
}
