package config

// Web configures the pages, the JSON API and the metrics.
type Web struct {
	Listen string `yaml:"listen"`
	// PublicURL is where people reach the pages. Posts link to it when it is set.
	PublicURL string `yaml:"public_url"`
}

// History configures the record of runs.
type History struct{}

// Digest configures one scheduled digest.
type Digest struct{}

func defaultWeb() Web         { return Web{Listen: "127.0.0.1:8081"} }
func defaultHistory() History { return History{} }

func (c *Config) validateHistory() error { return nil }
