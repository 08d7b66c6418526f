package slacktest

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

const (
	teamID = "T0EXAMPLE"
	appID  = "A0LOOKOUT"
)

// An Envelope is something that Slack sends to the app.
type Envelope struct {
	// Type is "events_api", "slash_commands" or "interactive".
	Type    string
	Payload json.RawMessage
	// Retry counts the earlier deliveries.
	Retry int
}

// Events returns what Slack sends for a message: a "message" and, if it
// mentions the bot in a channel, an "app_mention" too.
func (s *Server) Events(m Message) []Envelope {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events(m)
}

type messageEvent struct {
	Message
	Type        string   `json:"type"`
	EventTS     string   `json:"event_ts"`
	ChannelType string   `json:"channel_type,omitempty"`
	Changed     *Message `json:"message,omitempty"`
}

func channelType(channel string) string {
	switch {
	case channel == GroupDirect:
		return "mpim"
	case strings.HasPrefix(channel, "D"):
		return "im"
	case strings.HasPrefix(channel, "G"):
		return "group"
	}
	return "channel"
}

func (s *Server) events(m Message) []Envelope {
	event := messageEvent{Message: m, Type: "message", EventTS: m.TS, ChannelType: channelType(m.Channel)}
	if len(m.Files) > 0 {
		event.Subtype = "file_share"
	}
	all := []Envelope{s.callback(event)}
	if event.ChannelType != "im" && strings.Contains(m.Text, "<@"+BotUser+">") {
		all = append(all, s.callback(messageEvent{Message: m, Type: "app_mention", EventTS: m.TS}))
	}
	return all
}

func (s *Server) callback(event messageEvent) Envelope {
	return Envelope{Type: "events_api", Payload: encode(object{
		"type": "event_callback", "token": "verification-token", "team_id": teamID, "api_app_id": appID,
		"event": event, "event_id": s.newID("Ev"), "event_time": time.Now().Unix(), "is_ext_shared_channel": false,
		"authorizations": []object{
			{"team_id": teamID, "user_id": BotUser, "is_bot": true, "is_enterprise_install": false},
		},
	})}
}

// echo tells the app of its own post, as Slack does.
func (s *Server) echo(m Message) {
	if len(s.receivers)+len(s.sockets) == 0 {
		return
	}
	for _, e := range s.events(m) {
		s.tasks.Go(func() { _, _ = s.Deliver(e) }) // the app may be stopping
	}
}

// Say posts someone's message, waits until its events are acknowledged, and returns it with its TS.
func (s *Server) Say(m Message) Message {
	s.t.Helper()
	m = s.Write(m)
	for _, e := range s.Events(m) {
		s.Send(e)
	}
	return m
}

// Change replaces the message that has m's TS, and sends the "message_changed".
// A change of text is a person's edit; any other is the preview of a link.
func (s *Server) Change(m Message) {
	s.t.Helper()
	s.mu.Lock()
	stored := s.find(m.Channel, m.TS)
	ts := s.newTS()
	if stored.Text != m.Text {
		m.Edited = &Edit{TS: ts}
	}
	*stored = m
	outer := Message{Channel: m.Channel, TS: ts, Subtype: "message_changed"}
	m.Channel = ""
	e := s.callback(messageEvent{
		Message:     outer,
		Type:        "message",
		EventTS:     ts,
		ChannelType: channelType(outer.Channel),
		Changed:     &m,
	})
	s.mu.Unlock()
	s.Send(e)
}

func (s *Server) newTrigger() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.newID("trigger.")
	s.triggers[id] = time.Now()
	return id
}

// Command returns what Slack sends when a user types "/lookout TEXT".
func (s *Server) Command(channel, user, text string) Envelope {
	return Envelope{Type: "slash_commands", Payload: encode(object{
		"token": "verification-token", "team_id": teamID, "api_app_id": appID, "channel_id": channel, "user_id": user,
		"command": "/lookout", "text": text, "trigger_id": s.newTrigger(), "response_url": s.http.URL + "/commands/unused",
	})}
}

// Press returns what Slack sends when a user presses the button of m that has this label.
func (s *Server) Press(m Message, user, label string) Envelope {
	s.t.Helper()
	blocks, _ := parse(m.Blocks)
	all := flatten(blocks)
	i := slices.IndexFunc(all, func(e element) bool { return e.Type == "button" && e.text() == label })
	if i < 0 {
		s.t.Fatalf("no button %q in:\n%s", label, m.Shown())
	}
	return s.interaction("block_actions", user, object{
		"container": object{"type": "message", "message_ts": m.TS, "channel_id": m.Channel, "thread_ts": m.Thread},
		"channel":   object{"id": m.Channel},
		"message":   m,
		"actions": []object{
			{"type": "button", "action_id": all[i].ActionID, "block_id": "b", "value": all[i].Value, "action_ts": m.TS},
		},
	})
}

// Submit returns what Slack sends when a user submits a view. The answers are
// keyed by input label: a text, a date, the values of the boxes to tick, or a part of a radio button's text.
func (s *Server) Submit(v View, user string, answers map[string][]string) Envelope {
	s.t.Helper()
	blocks, _ := parse(v.Blocks)
	values := object{}
	used := 0
	for _, b := range blocks {
		if b.Type != "input" {
			continue
		}
		answer, given := answers[b.Label.text()]
		if given {
			used++
		}
		state := object{"type": b.Element.Type}
		switch b.Element.Type {
		case "checkboxes":
			unticked := func(o element) bool { return !slices.Contains(answer, o.Value) }
			state["selected_options"] = slices.DeleteFunc(b.Element.Options, unticked)
		case "radio_buttons":
			state["selected_option"] = s.choose(b.Element.Options, answer)
		case "datepicker":
			state["selected_date"] = strings.Join(answer, "")
		default:
			state["value"] = strings.Join(answer, "")
		}
		values[b.BlockID] = object{b.Element.ActionID: state}
	}
	if used != len(answers) {
		s.t.Fatalf("not all of %v are inputs of:\n%s", answers, v.Shown())
	}
	return s.interaction("view_submission", user, object{"view": object{
		"id":               "V1",
		"type":             "modal",
		"callback_id":      v.CallbackID,
		"private_metadata": v.PrivateMetadata,
		"state":            object{"values": values},
	}})
}

// choose returns the option whose text holds the answer, or nil if there is no answer.
func (s *Server) choose(options []element, answer []string) *element {
	s.t.Helper()
	if len(answer) == 0 {
		return nil
	}
	i := slices.IndexFunc(options, func(o element) bool { return strings.Contains(o.text(), answer[0]) })
	if i < 0 {
		s.t.Fatalf("no option has %q", answer[0])
	}
	return &options[i]
}

func (s *Server) interaction(kind, user string, payload object) Envelope {
	payload["type"] = kind
	payload["trigger_id"] = s.newTrigger()
	payload["token"] = "verification-token"
	payload["api_app_id"] = appID
	payload["team"] = object{"id": teamID}
	payload["user"] = object{"id": user, "username": strings.ToLower(user), "team_id": teamID}
	return Envelope{Type: "interactive", Payload: encode(payload)}
}
