package history

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/prow-lookout/lookout/report"
)

// pack encodes a report for storage, without the parts that depend on when and by whom it is read.
func pack(r *report.Report) ([]byte, error) {
	kept := *r
	kept.Bugs, kept.Seen, kept.Ranking = nil, nil, nil
	kept.FailedTests = slices.Clone(r.FailedTests)
	for i := range kept.FailedTests {
		kept.FailedTests[i].History = nil
	}
	data, err := json.Marshal(kept)
	if err != nil {
		return nil, err
	}
	// A report's JSON leaves out its error lines, so they are added as the object's last field.
	if len(r.ErrorLines) > 0 {
		lines, err := json.Marshal(r.ErrorLines)
		if err != nil {
			return nil, err
		}
		data = fmt.Appendf(data[:len(data)-len("}")], `,"error_lines":%s}`, lines)
	}
	return s2.EncodeBetter(nil, data), nil
}

// unpackReport decodes all of a stored report.
func unpackReport(body []byte) (*report.Report, error) {
	var stored struct {
		report.Report
		Lines []string `json:"error_lines"`
	}
	err := unpack(body, &stored)
	stored.ErrorLines = stored.Lines
	return &stored.Report, err
}

// unpack decodes a stored report into a Report without its error lines, or into a part of one.
func unpack(body []byte, into any) error {
	data, err := s2.Decode(nil, body)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("stored report: %w", err)
	}
	return nil
}
