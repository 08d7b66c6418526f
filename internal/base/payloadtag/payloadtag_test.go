package payloadtag

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestFindAllGivesEachBuildOnce(t *testing.T) {
	const text = "was 4.22.0-0.ci-2026-03-20-053450 rejected like (4.21.0-0.nightly-arm64-2026-03-19-010101), " +
		"or is 4.22.0-0.ci-2026-03-20-053450 new? 4.21.3 and 4.22.0-0.ci are not builds"
	want := []Tag{
		{Name: "4.22.0-0.ci-2026-03-20-053450", Stream: "4.22.0-0.ci"},
		{Name: "4.21.0-0.nightly-arm64-2026-03-19-010101", Stream: "4.21.0-0.nightly-arm64"},
	}
	if diff := cmp.Diff(want, FindAll(text)); diff != "" {
		t.Error(diff)
	}
}

func TestLinksGoToTheControllerOfTheArchitecture(t *testing.T) {
	for name, host := range map[string]string{
		"4.22.0-0.nightly-2026-03-20-053450":         "amd64",
		"4.22.0-0.okd-scos-2026-03-20-053450":        "amd64",
		"4.22.0-0.nightly-arm64-2026-03-20-053450":   "arm64",
		"4.22.0-0.nightly-multi-2026-03-20-053450":   "multi",
		"4.22.0-0.nightly-ppc64le-2026-03-20-053450": "ppc64le",
		"4.22.0-0.nightly-s390x-2026-03-20-053450":   "s390x",
	} {
		tag, _ := Parse(name)
		want := "https://" + host + ".example.com/releasestream/" + tag.Stream + "/release/" + name + "?from=old"
		if got := tag.ChangelogLink("https://ARCH.example.com/", "old"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if got := tag.ChangelogLink("", "old"); got != "" {
			t.Errorf("without a controller: got %s", got)
		}
	}
}

func TestWhatANameTells(t *testing.T) {
	build, release := Tag{Name: "5.0.0-0.ci-2026-05-07-142711"}, Tag{Name: "4.22.0-rc.1"}
	if want := time.Date(2026, 5, 7, 14, 27, 11, 0, time.UTC); !build.Built().Equal(want) || build.Minor() != "5.0" {
		t.Errorf("a build: %v, %q", build.Built(), build.Minor())
	}
	if !release.Built().IsZero() || release.Minor() != "4.22" {
		t.Errorf("a release: %v, %q", release.Built(), release.Minor())
	}
}
