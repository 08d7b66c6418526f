package seen

import (
	"strings"
	"testing"
)

func TestExcerpt(t *testing.T) {
	near, far := strings.Repeat("near ", contextWords), "far away "
	for _, c := range []struct{ line, want string }{
		{"3 Insufficient cpu.", "3 Insufficient cpu."},
		{far + near + "Insufficient cpu, " + near + far, "… " + near + "Insufficient cpu, " + near + "…"},
		{far + near + "redacted since", far + near + "redacted since"},
	} {
		if got := excerpt(c.line, "sufficient CPU"); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
