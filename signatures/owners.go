package signatures

import (
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"
)

// owners maps the names of operators and namespaces to Jira components.
type owners map[string]string

// add reads a file that lists, under each component, the names that it owns.
func (o owners) add(src source) error {
	var file map[string]List
	if err := yaml.Unmarshal(src.data, &file); err != nil {
		return fmt.Errorf("%s: want a list of operators and namespaces under each Jira component: %w", src.name, err)
	}
	for component, names := range file {
		for _, name := range names {
			o[name] = component
		}
	}
	return nil
}

// Owner returns the Jira component that owns an operator or a namespace, or "".
// An operator's entry also stands for its usual namespaces.
func (c *Catalogue) Owner(name string) string {
	bare := strings.TrimPrefix(name, "openshift-")
	short := strings.TrimPrefix(bare, "cluster-")
	for _, n := range []string{name, bare, short} {
		for _, candidate := range []string{n, strings.TrimSuffix(n, "-operator")} {
			if owner := c.owners[candidate]; owner != "" {
				return owner
			}
		}
	}
	return ""
}
