package matchers

import "github.com/prow-lookout/lookout/matchers/internal/finding"

// Decode returns a line of a file as the matchers read it: without colours, and with backslash
// escapes and XML entities undone. An escaped newline becomes a real one. It is not redacted.
func Decode(line []byte) string { return finding.Decode(line) }
