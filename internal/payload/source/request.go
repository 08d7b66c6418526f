package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/prow-lookout/lookout/internal/base/httpclient"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
)

const (
	maxAttempts = 3
	firstPause  = 250 * time.Millisecond
	// maxPause is the longest Retry-After that is waited for. The controller asks for a
	// minute when it is busy with changelogs, and the answer is worth having sooner.
	maxPause = 5 * time.Second
	// maxAnswer is several times the size of a changelog between two minor releases.
	maxAnswer = 32 << 20
)

var errNoController = errors.New("history.release_controller is empty, so no release controller is asked")

// get decodes the controller's answer for a path of its API. It retries after a short outage.
func get[T any](ctx context.Context, s *Source, stream, path string) (*T, error) {
	if s.controller == "" {
		return nil, errNoController
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, payloadtag.Site(s.controller, stream)+"/api/v1"+path, nil)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		answer := new(T)
		err := s.send(req, answer)
		refusal, isBusy := errors.AsType[*busyError](err)
		if err == nil {
			return answer, nil
		}
		if !isBusy || attempt == maxAttempts || refusal.retryAfter > maxPause {
			return nil, err
		}
		select {
		case <-time.After(max(refusal.retryAfter, firstPause<<(attempt-1))):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (s *Source) send(req *http.Request, answer any) error {
	resp, err := s.http.Do(req)
	if err != nil {
		// The error names hosts and proxies, so only the log gets it.
		slog.WarnContext(req.Context(), "the release controller did not answer", "error", err)
		return fmt.Errorf("%w: it did not answer", ErrUnavailable)
	}
	defer resp.Body.Close()
	switch code := resp.StatusCode; {
	case code == http.StatusNotFound:
		return ErrNotFound
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		wait, _ := httpclient.RetryAfter(resp.Header)
		return &busyError{status: code, retryAfter: wait}
	case code != http.StatusOK:
		return fmt.Errorf("the release controller answered %d %s", code, http.StatusText(code))
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return fmt.Errorf("%w: its answer broke off", ErrUnavailable)
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return fmt.Errorf("history.release_controller did not answer as a release controller does: %w", err)
	}
	return nil
}

// A busyError is an answer after which the same request may succeed.
type busyError struct {
	status     int
	retryAfter time.Duration
}

func (e *busyError) Error() string {
	text := fmt.Sprintf("%v: it answered %d %s", ErrUnavailable, e.status, http.StatusText(e.status))
	if e.retryAfter > 0 {
		text += fmt.Sprintf(", and asks to wait %.0f s", e.retryAfter.Seconds())
	}
	return text
}

func (e *busyError) Unwrap() error { return ErrUnavailable }
