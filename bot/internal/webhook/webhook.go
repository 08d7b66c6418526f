// Package webhook admits the deliveries of a service that signs their bodies
// with a shared secret, as Jira and GitHub do. It imports nothing of ours.
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// maxAge outlasts Jira's five retries, which are up to 15 minutes apart.
	maxAge    = 90 * time.Minute
	clockSkew = 5 * time.Minute
)

// An Event is the body of a delivery.
type Event interface {
	// Sent returns the time in the signed body, by which a replay is told from a
	// fresh delivery. An event that is of no interest returns false.
	Sent() (t time.Time, wanted bool)
}

// A Receiver is the HTTP handler of one service's events.
type Receiver[E Event] struct {
	// Secret must be set, or every delivery is refused.
	Secret string
	// Header holds "sha256=" and the body's HMAC.
	Header   string
	MaxBytes int64
	Now      func() time.Time
	Logger   *slog.Logger
	// Accept stores an event. It must be safe to repeat.
	Accept func(context.Context, E) error
}

func (h Receiver[E]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, problem := h.receive(w, r)
	if problem == "" {
		w.WriteHeader(status)
		return
	}
	http.Error(w, problem, status)
}

func (h Receiver[E]) receive(w http.ResponseWriter, r *http.Request) (status int, problem string) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.MaxBytes))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge, "the body is too large"
	case err != nil:
		return http.StatusBadRequest, "the body could not be read"
	case !h.signed(r.Header.Get(h.Header), body):
		return http.StatusUnauthorized, h.Header + " is missing, or was not made with Lookout's secret"
	}
	// GitHub's form for a new webhook proposes this encoding.
	if encoded, ok := strings.CutPrefix(string(body), "payload="); ok {
		decoded, _ := url.QueryUnescape(encoded) // if that fails, so does the JSON
		body = []byte(decoded)
	}
	var event E
	if err := json.Unmarshal(body, &event); err != nil {
		return http.StatusBadRequest, "the body is not the JSON of an event"
	}
	sent, wanted := event.Sent()
	if !wanted {
		return http.StatusNoContent, ""
	}
	if age := h.Now().Sub(sent); age > maxAge || age < -clockSkew {
		return http.StatusUnauthorized, "the event's time is not within the last " + maxAge.String()
	}
	if err := h.Accept(r.Context(), event); err != nil {
		h.Logger.Error("a webhook could not be stored", "path", r.URL.Path, "error", err)
		return http.StatusServiceUnavailable, "the event could not be stored; send it again"
	}
	return http.StatusAccepted, ""
}

func (h Receiver[E]) signed(header string, body []byte) bool {
	digits, ok := strings.CutPrefix(header, "sha256=")
	got, err := hex.DecodeString(digits)
	mac := hmac.New(sha256.New, []byte(h.Secret))
	mac.Write(body)
	return h.Secret != "" && ok && err == nil && hmac.Equal(got, mac.Sum(nil))
}
