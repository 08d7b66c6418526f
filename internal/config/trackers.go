package config

import "time"

// Jira configures a Jira site.
type Jira struct {
	URL      string   `yaml:"url"`
	Projects []string `yaml:"projects"`
	// Comment turns on the comment on new issues, which are looked for every Poll.
	Comment bool          `yaml:"comment"`
	Poll    time.Duration `yaml:"poll"`
	// Visibility restricts Lookout's comments to a group or a role.
	Visibility JiraVisibility `yaml:"visibility"`
	// OptOutLabel keeps Lookout from commenting on an issue.
	OptOutLabel string `yaml:"opt_out_label"`
}

// JiraVisibility is a "group" or a "role", and its name.
type JiraVisibility struct {
	Type  string `yaml:"type"`
	Value string `yaml:"value"`
}

// Bugzilla configures a Bugzilla site.
type Bugzilla struct {
	URL      string   `yaml:"url"`
	Products []string `yaml:"products"`
}

// GitHub configures GitHub. Repositories are written ORG/REPO.
type GitHub struct {
	APIURL string `yaml:"api_url"`
	// Issues lists the repositories whose issues are indexed.
	Issues []string `yaml:"issues"`
	// Comment lists the repositories whose pull requests get a comment.
	Comment []string `yaml:"comment"`
}

func defaultJira() Jira         { return Jira{Poll: time.Minute, OptOutLabel: "no-lookout"} }
func defaultBugzilla() Bugzilla { return Bugzilla{} }
func defaultGitHub() GitHub     { return GitHub{} }

func (c *Config) validateTrackers() error { return nil }
