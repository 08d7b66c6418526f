package matchers

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"

	"github.com/prow-lookout/lookout/matchers/internal/paste"
)

// sniffBytes is how much of a file's start tells its kind.
const sniffBytes = 4096

var errNoText = errors.New("it holds no text to read")

// removed is what a secret scanner puts in place of a whole object.
const removed = "This file contained potentially sensitive information and has been removed."

// asText returns r as UTF-8 without a byte order mark, or errNoText.
func asText(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(r, sniffBytes)
	head, _ := in.Peek(sniffBytes) // an error comes back with the next read
	var zeros [2]int
	control := 0
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
		if c < ' ' && !strings.ContainsRune("\a\b\t\n\f\r\x1b", rune(c)) {
			control++
		}
	}
	utf16 := func(order unicode.Endianness) (*bufio.Reader, error) {
		return bufio.NewReaderSize(unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(in), sniffBytes), nil
	}
	switch most := len(head) * 2 / 5; {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), zeros[1] > most && zeros[0] == 0:
		return utf16(unicode.LittleEndian)
	case bytes.HasPrefix(head, []byte("\xfe\xff")), zeros[0] > most && zeros[1] == 0:
		return utf16(unicode.BigEndian)
	case control > len(head)/16:
		return nil, fmt.Errorf("%w: it is a binary file", errNoText)
	case string(bytes.TrimSpace(head)) == removed:
		return nil, fmt.Errorf("%w: a secret scanner removed its content", errNoText)
	case bytes.HasPrefix(head, []byte("\ufeff")):
		_, _ = in.Discard(len("\ufeff")) // it is buffered
	}
	return in, nil
}

func isJUnit(name string, head []byte) bool {
	base := strings.ToLower(path.Base(name))
	return strings.HasSuffix(base, ".xml") && strings.Contains(base, "junit") ||
		bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")) && bytes.Contains(head, []byte("<testsuite"))
}

// pasteLines is the most lines that anybody pastes.
const pasteLines = 1500

// isPaste reports whether a person has picked a text out of some output. Any other is a
// program's own log, which nobody has rewrapped and whose end is where it failed.
func isPaste(text string) bool {
	fromTerminal := strings.Count(text, "\x1b[") >= 20 || strings.Contains(text, "] ci-operator version ")
	return !fromTerminal && strings.Count(text, "\n") <= pasteLines && paste.IsExcerpt(text)
}

// malformed says why a file that is named as YAML or JSON is neither.
func malformed(extension string, data []byte) error {
	switch extension {
	case ".json":
		for dec := json.NewDecoder(bytes.NewReader(data)); dec.More(); {
			if err := dec.Decode(new(json.RawMessage)); err != nil {
				return fmt.Errorf("broken JSON, so read only as text: %w", err)
			}
		}
	case ".yaml", ".yml":
		for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
			if err := dec.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return fmt.Errorf("broken YAML, so read only as text: %s", strings.TrimPrefix(err.Error(), "yaml: "))
			}
		}
	}
	return nil
}
