package signatures

import (
	"strings"
	"testing"
)

func TestNeeds(t *testing.T) {
	const own = "operators:\n  till: {needs: [shop]}\n  shop: {needs: [ingress, till]}\n"
	for _, text := range []string{own, "\ufeff" + strings.ReplaceAll(own, "\n", "\r\n")} {
		c := load(t, text)
		for pair, want := range map[[2]string]bool{
			{"till", "shop"}:     true,
			{"till", "ingress"}:  true,
			{"till", "console"}:  false,
			{"till", "till"}:     false,
			{"unlisted", "etcd"}: true,
			{"etcd", "network"}:  true,
			{"network", "etcd"}:  false,
		} {
			if got := c.Needs(pair[0], pair[1]); got != want {
				t.Errorf("Needs(%q) = %v", pair, got)
			}
		}
	}
}

func TestAnOperatorsUnknownFieldIsRefused(t *testing.T) {
	_, err := Load(write(t, t.TempDir(), "graph.yaml", "operators:\n  till: {wants: [shop]}\n"))
	if err == nil || !strings.Contains(err.Error(), "graph.yaml:2") || !strings.Contains(err.Error(), "wants") {
		t.Errorf("error: %v", err)
	}
}
