// Package config reads the configuration file and the secrets in the
// environment.
package config

// Config is the configuration file. Every setting has a default.
type Config struct {
	Server    Server    `yaml:",inline"`
	Web       Web       `yaml:"web"`
	GCS       GCS       `yaml:"gcs"`
	Limits    Limits    `yaml:"limits"`
	Slack     Slack     `yaml:"slack"`
	Prow      Prow      `yaml:"prow"`
	Releases  Releases  `yaml:"releases"`
	Jira      Jira      `yaml:"jira"`
	Bugzilla  Bugzilla  `yaml:"bugzilla"`
	GitHub    GitHub    `yaml:"github"`
	History   History   `yaml:"history"`
	Digests   []Digest  `yaml:"digests"`
	Audiences Audiences `yaml:"audiences"`
}

// Default returns the configuration that an empty file gives.
func Default() *Config {
	return &Config{
		Server:   defaultServer(),
		Web:      defaultWeb(),
		GCS:      defaultGCS(),
		Limits:   defaultLimits(),
		Prow:     defaultProw(),
		Releases: defaultReleases(),
		Jira:     defaultJira(),
		History:  defaultHistory(),
	}
}
