// Package config reads the configuration file and the secrets in the
// environment. Of ours it imports only report.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"gopkg.in/yaml.v3"
)

// Config is the configuration file. Every setting has a default.
type Config struct {
	Server    Server    `yaml:",inline"`
	Web       Web       `yaml:"web"`
	GCS       GCS       `yaml:"gcs"`
	Limits    Limits    `yaml:"limits"`
	Slack     Slack     `yaml:"slack"`
	Prow      Prow      `yaml:"prow"`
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
		Server: defaultServer(), Web: defaultWeb(), GCS: defaultGCS(), Limits: defaultLimits(),
		Slack: defaultSlack(), Prow: defaultProw(), Jira: defaultJira(), Bugzilla: defaultBugzilla(),
		GitHub: defaultGitHub(), History: defaultHistory(),
	}
}

// Load reads the file at path over the defaults. An empty path gives the defaults.
func Load(path string) (*Config, error) {
	c := Default()
	if path == "" {
		return c, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("configuration: %w", err)
	}
	dec := yaml.NewDecoder(bytes.NewReader(data))
	dec.KnownFields(true)
	if err := dec.Decode(c); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *Config) validate() error {
	return errors.Join(c.validateFetching(), c.validateServing(), c.validateProw(), c.validateTrackers(), c.validateHistory())
}
