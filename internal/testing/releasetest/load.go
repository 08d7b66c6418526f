package releasetest

import (
	"fmt"
	"os"

	"gopkg.in/yaml.v3"
)

// Load reads a YAML list of payloads, such as the bundled example.
func Load(path string) ([]Payload, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var payloads []Payload
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(&payloads); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return payloads, nil
}
