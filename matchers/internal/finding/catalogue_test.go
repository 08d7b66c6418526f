package finding

import (
	"testing"

	"github.com/prow-lookout/lookout/signatures"
)

func catalogue(t testing.TB) *signatures.Catalogue {
	t.Helper()
	c, err := signatures.Load()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestBuiltInCatalogue(t *testing.T) {
	c := catalogue(t)
	for _, err := range append(c.Lint(), c.Test(Decode)...) {
		t.Error(err)
	}
	for _, s := range c.All() {
		if s.Next == "" && (s.Role == signatures.Cause || s.Role == signatures.Symptom) {
			t.Errorf("%s has no next step", s.ID)
		}
		if c.Explains(s.ID, s.ID) {
			t.Errorf("%s explains itself through others", s.ID)
		}
	}
}
