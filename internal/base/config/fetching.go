package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/prow-lookout/lookout/internal/base/filelimit"
)

// GCS says which buckets may be read, and how.
type GCS struct {
	// Endpoint replaces Cloud Storage's own address, for a mirror or an emulator.
	Endpoint string `yaml:"endpoint"`
	// Buckets are read without credentials, so what they hold is public.
	Buckets []string `yaml:"buckets"`
	// PrivateBuckets are read with CredentialsFile, a service account's key.
	// Their runs are restricted to "bucket:NAME".
	PrivateBuckets  []string `yaml:"private_buckets"`
	CredentialsFile string   `yaml:"credentials_file"`
	// Timeout bounds the wait for an object or a page of a listing, with retries.
	Timeout time.Duration `yaml:"timeout"`
	// Parallel bounds the requests that one run has under way.
	Parallel int `yaml:"parallel"`
}

// Limits bound what one input may cost.
type Limits struct {
	InflatedBytes  Size `yaml:"inflated_bytes"`
	ArchiveDepth   int  `yaml:"archive_depth"`
	ArchiveMembers int  `yaml:"archive_members"`
	// ZipBytes bounds a zip archive that is not a local file, and so is held in memory.
	ZipBytes    Size `yaml:"zip_bytes"`
	LineBytes   Size `yaml:"line_bytes"`
	YAMLAliases int  `yaml:"yaml_aliases"`
	YAMLDepth   int  `yaml:"yaml_depth"`
	XMLDepth    int  `yaml:"xml_depth"`
	// RunFiles bounds the files that are fetched from one run.
	RunFiles int           `yaml:"run_files"`
	Time     time.Duration `yaml:"time"`

	// These bound what an input leads to. Zero turns each off.
	LinkedRuns      int  `yaml:"linked_runs"`
	ChildRuns       int  `yaml:"child_runs"`
	PassingRuns     int  `yaml:"passing_runs"`
	Attachments     int  `yaml:"attachments"`
	AttachmentBytes Size `yaml:"attachment_bytes"`

	// These bound one payload: its failed informing jobs, the runs of earlier payloads, and the diffs of a changelog.
	InformingJobs int `yaml:"informing_jobs"`
	EarlierRuns   int `yaml:"earlier_runs"`
	Diffs         int `yaml:"diffs"`
}

func defaultGCS() GCS {
	return GCS{
		Buckets: []string{
			"test-platform-results-public", "test-platform-results", "origin-ci-test", "prow-artifact-archive",
			"kubernetes-ci-logs", "kubernetes-jenkins",
		},
		Timeout:  20 * time.Second,
		Parallel: 16,
	}
}

func defaultLimits() Limits {
	return Limits{
		InflatedBytes:   200 << 30,
		ArchiveDepth:    4,
		ArchiveMembers:  2_000_000,
		ZipBytes:        128 << 20,
		LineBytes:       filelimit.LineBytes,
		XMLDepth:        filelimit.XMLDepth,
		YAMLAliases:     filelimit.YAMLAliases,
		YAMLDepth:       filelimit.YAMLDepth,
		RunFiles:        500,
		Time:            30 * time.Minute,
		LinkedRuns:      10,
		ChildRuns:       5,
		PassingRuns:     3,
		Attachments:     10,
		AttachmentBytes: 4 << 30,
		InformingJobs:   5,
		EarlierRuns:     20,
		Diffs:           200,
	}
}

func (g GCS) validate(v *validator) {
	_, isHTTP := parseHTTP(g.Endpoint)
	v.require(g.Endpoint == "" || isHTTP, "gcs.endpoint", "%q is not an http or https address", g.Endpoint)
	for _, bucket := range slices.Concat(g.Buckets, g.PrivateBuckets) {
		v.require(bucket != "" && !strings.ContainsAny(bucket, "/: "), "gcs", "%q is not a bucket's bare name", bucket)
	}
	v.positive("gcs.timeout", int64(g.Timeout))
	v.positive("gcs.parallel", int64(g.Parallel))
}

func (l Limits) validate(v *validator) {
	v.positive("limits.inflated_bytes", int64(l.InflatedBytes))
	v.positive("limits.archive_depth", int64(l.ArchiveDepth))
	v.positive("limits.archive_members", int64(l.ArchiveMembers))
	v.positive("limits.zip_bytes", int64(l.ZipBytes))
	v.positive("limits.line_bytes", int64(l.LineBytes))
	v.positive("limits.yaml_aliases", int64(l.YAMLAliases))
	v.positive("limits.yaml_depth", int64(l.YAMLDepth))
	v.positive("limits.xml_depth", int64(l.XMLDepth))
	v.positive("limits.run_files", int64(l.RunFiles))
	v.positive("limits.time", int64(l.Time))
	v.notNegative("limits.linked_runs", int64(l.LinkedRuns))
	v.notNegative("limits.child_runs", int64(l.ChildRuns))
	v.notNegative("limits.passing_runs", int64(l.PassingRuns))
	v.notNegative("limits.attachments", int64(l.Attachments))
	v.notNegative("limits.informing_jobs", int64(l.InformingJobs))
	v.notNegative("limits.earlier_runs", int64(l.EarlierRuns))
	v.notNegative("limits.diffs", int64(l.Diffs))
}

// A Size is a number of bytes, written as in 4096, 512KiB, 64MB or 1.5Gi.
type Size int64

// UnmarshalYAML reads a number with an optional unit.
func (s *Size) UnmarshalYAML(node *yaml.Node) error {
	units := map[string]float64{
		"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}
	text := strings.TrimSuffix(strings.ToLower(node.Value), "b")
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	bytes := number * units[strings.TrimSpace(unit)]
	isUnknownUnit := bytes == 0 && number != 0
	if err != nil || isUnknownUnit || bytes > 1<<62 {
		return fmt.Errorf("line %d: %q is not a size such as 512KiB or 20GB", node.Line, node.Value)
	}
	*s = Size(bytes)
	return nil
}
