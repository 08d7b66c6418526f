package config

// Server holds the top-level settings of the bot.
type Server struct {
	Listen string `yaml:"listen"`
}

// Slack configures the Slack app.
type Slack struct {
	APIURL string   `yaml:"api_url"`
	Watch  []string `yaml:"watch"`
}

func defaultServer() Server { return Server{Listen: "127.0.0.1:8080"} }
func defaultSlack() Slack   { return Slack{} }

func (c *Config) validateServing() error { return nil }
