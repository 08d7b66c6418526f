package slacktest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// Deadline is how long Slack waits for an acknowledgement, and how long a trigger lasts.
const Deadline = 3 * time.Second

// SendTo makes the server deliver envelopes by HTTP, to these base addresses in turn, instead of by Socket Mode.
func (s *Server) SendTo(bases ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receivers = bases
}

// Send delivers an envelope until it is acknowledged, and returns the app's answer.
func (s *Server) Send(e Envelope) json.RawMessage {
	s.t.Helper()
	var answer json.RawMessage
	s.Await("an acknowledgement of "+string(e.Payload), func() bool {
		var err error
		answer, err = s.Deliver(e)
		e.Retry++
		return err == nil
	})
	return answer
}

// Deliver sends an envelope once, and fails unless it is acknowledged within the Deadline.
func (s *Server) Deliver(e Envelope) (answer json.RawMessage, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), Deadline)
	defer cancel()
	s.mu.Lock()
	id := s.newID("envelope-")
	turn := s.calls["deliveries"]
	s.calls["deliveries"]++
	receivers := s.receivers
	sockets := slices.Clone(s.sockets)
	s.mu.Unlock()
	switch {
	case len(receivers) > 0:
		return post(ctx, receivers[turn%len(receivers)], e)
	case len(sockets) > 0:
		return s.push(ctx, sockets[turn%len(sockets)], id, e)
	}
	return nil, errors.New("the app is not connected")
}

// Sign returns the X-Slack-Signature of a request.
func Sign(secret, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "v0:%s:%s", timestamp, body)
	return fmt.Sprintf("v0=%x", mac.Sum(nil))
}

// encodeHTTP returns the path that an envelope is posted to, and the request's content type and body.
func (e Envelope) encodeHTTP() (path, contentType string, body []byte, err error) {
	const formType = "application/x-www-form-urlencoded"
	switch e.Type {
	case "events_api":
		return "/slack/events", "application/json", e.Payload, nil
	case "slash_commands":
		var fields map[string]string
		if err := json.Unmarshal(e.Payload, &fields); err != nil {
			return "", "", nil, err
		}
		form := url.Values{}
		for name, value := range fields {
			form.Set(name, value)
		}
		return "/slack/commands", formType, []byte(form.Encode()), nil
	}
	form := url.Values{"payload": {string(e.Payload)}}
	return "/slack/interactions", formType, []byte(form.Encode()), nil
}

func post(ctx context.Context, base string, e Envelope) (json.RawMessage, error) {
	path, contentType, body, err := e.encodeHTTP()
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	req.Close = true
	req.Header.Set("Content-Type", contentType)
	req.Header.Set("X-Slack-Request-Timestamp", now)
	req.Header.Set("X-Slack-Signature", Sign(SigningSecret, now, body))
	if e.Retry > 0 {
		req.Header.Set("X-Slack-Retry-Num", strconv.Itoa(e.Retry))
		req.Header.Set("X-Slack-Retry-Reason", "http_timeout")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("the app answered %s", resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// A socket is one Socket Mode connection.
type socket struct {
	conn    *websocket.Conn
	closed  chan struct{}
	writing sync.Mutex
}

func (c *socket) write(frame object) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.conn.WriteJSON(frame)
}

func (s *Server) push(ctx context.Context, c *socket, id string, e Envelope) (json.RawMessage, error) {
	ack := make(chan json.RawMessage, 1)
	s.mu.Lock()
	s.acks[id] = ack
	s.mu.Unlock()
	frame := object{
		"envelope_id":              id,
		"type":                     e.Type,
		"payload":                  e.Payload,
		"accepts_response_payload": e.Type != "events_api",
	}
	if e.Type == "events_api" {
		frame["retry_attempt"] = e.Retry
		frame["retry_reason"] = ""
	}
	if err := c.write(frame); err != nil {
		return nil, err
	}
	select {
	case answer := <-ack:
		return answer, nil
	case <-c.closed:
		if len(ack) > 0 { // it came just before
			return <-ack, nil
		}
		return nil, errors.New("the connection closed")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &socket{conn: conn, closed: make(chan struct{})}
	defer close(c.closed)
	defer conn.Close()
	if c.write(object{"type": "hello", "num_connections": 1, "connection_info": object{"app_id": appID}}) != nil {
		return
	}
	s.mu.Lock()
	s.sockets = append(s.sockets, c)
	s.mu.Unlock()
	go c.ping()
	for {
		var ack struct {
			ID      string          `json:"envelope_id"`
			Payload json.RawMessage `json:"payload"`
		}
		err := conn.ReadJSON(&ack)
		s.mu.Lock()
		if err != nil {
			s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == c })
			s.mu.Unlock()
			return
		}
		if waiting := s.acks[ack.ID]; waiting != nil {
			waiting <- ack.Payload
			delete(s.acks, ack.ID)
		}
		s.mu.Unlock()
	}
}

// ping keeps the connection open. The client reconnects after 30 seconds without a ping.
func (c *socket) ping() {
	for c.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(Deadline)) == nil {
		select {
		case <-c.closed:
			return
		case <-time.After(5 * time.Second):
		}
	}
}

// Disconnect ends every Socket Mode connection, as Slack does every few hours.
func (s *Server) Disconnect() {
	s.mu.Lock()
	sockets := s.sockets
	s.sockets = nil
	s.mu.Unlock()
	for _, c := range sockets {
		_ = c.write(object{"type": "disconnect", "reason": "refresh_requested"}) // it is closed either way
		_ = c.conn.Close()
	}
}

// Connections counts the open Socket Mode connections.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets)
}
