package slackpost

import (
	"bytes"
	"encoding/json"
)

// LookAlike reports whether two bodies show the same, in the message and behind its Details button.
// Their cards may differ in what nobody sees, such as a count of the bytes that were read.
func LookAlike(a, b string) bool {
	var x, y struct {
		Blocks json.RawMessage `json:"blocks"`
		Card   struct {
			Detail json.RawMessage `json:"detail"`
		} `json:"card"`
	}
	if json.Unmarshal([]byte(a), &x) != nil || json.Unmarshal([]byte(b), &y) != nil {
		return false
	}
	return bytes.Equal(x.Blocks, y.Blocks) && bytes.Equal(x.Card.Detail, y.Card.Detail)
}
