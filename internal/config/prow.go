package config

// Prow says which jobs are watched and where their failures are sent.
type Prow struct{}

func defaultProw() Prow { return Prow{} }

func (c *Config) validateProw() error { return nil }
