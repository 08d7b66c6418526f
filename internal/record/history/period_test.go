package history

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 7, 15, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{"14d": "2026-07-01 12", "36h": "2026-07-14 00",
		"2026-03-02": "2026-03-02 00", "all": "0001-01-01 00"} {
		if got, err := ParseSince(text, now); err != nil || got.Format("2006-01-02 15") != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "14", "-3d", "-1h", "0d", "soon"} {
		if _, err := ParseSince(text, now); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
