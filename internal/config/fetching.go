package config

// GCS says which buckets may be read, and how.
type GCS struct {
	Endpoint string   `yaml:"endpoint"`
	Buckets  []string `yaml:"buckets"`
}

// Limits bound what one input may cost.
type Limits struct{}

func defaultGCS() GCS       { return GCS{} }
func defaultLimits() Limits { return Limits{} }

func (c *Config) validateFetching() error { return nil }
