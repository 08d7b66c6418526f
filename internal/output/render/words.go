package render

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/testname"
	"github.com/prow-lookout/lookout/report"
)

// Count returns a number with its noun, as in "1 run" and "1,204 runs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Duration returns d as people say it: "40s", "16m", "2h05m".
func Duration(d time.Duration) string {
	d = d.Round(time.Second)
	if d < time.Minute {
		return fmt.Sprintf("%ds", d/time.Second)
	}
	d = d.Round(time.Minute)
	if d < time.Hour {
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

func size(bytes int64) string {
	switch n := float64(bytes); {
	case n >= 1e9:
		return fmt.Sprintf("%.1f GB", n/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1f MB", n/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.0f kB", n/1e3)
	default:
		return Count(int(bytes), "byte")
	}
}

// clipMiddle is Clip for paths and the like, whose end matters too.
func clipMiddle(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	return string(runes[:width/3]) + "…" + string(runes[len(runes)-(width-width/3-1):])
}

// clipPath leaves whole folders out of the middle of a long path. It keeps the
// step that wrote a run's file, and the pod that wrote a log.
func clipPath(file string, width int) string {
	if len(file) <= width {
		return file
	}
	parts := strings.Split(file, "/")
	head := 1
	if parts[0] == "artifacts" {
		head = min(3, len(parts))
	}
	start := strings.Join(parts[:head], "/") + "/…/"
	if short := shortFile(file); strings.Contains(short, "/…/") {
		return clipMiddle(start+short, 2*width)
	}
	rest := parts[head:]
	for len(rest) > 1 {
		rest = rest[1:]
		if len(rest) == 1 || len(start)+len(strings.Join(rest, "/")) <= width {
			return clipMiddle(start+strings.Join(rest, "/"), 2*width)
		}
	}
	return clipMiddle(file, 2*width)
}

// shortFile returns a file's name, with as many folders as it takes to tell it
// from other files of that name.
func shortFile(file string) string {
	dir, name := path.Split(file)
	switch name {
	case "build-log.txt", "finished.json", "journal":
		if dir != "" {
			return path.Base(dir) + "/" + name
		}
	case "current.log", "previous.log": // pods/POD/CONTAINER/CONTAINER/logs/
		if _, pod, ok := strings.Cut(dir, "/pods/"); ok {
			pod, _, _ = strings.Cut(pod, "/")
			return pod + "/…/" + name
		}
	}
	return name
}

func testName(t report.Test) string { return testname.Short(t.Name) }

// minOverlap is how many bytes in a row two texts must share to count as saying the same.
const minOverlap = 40

// repeats reports whether said contains minOverlap bytes of text in a row, or all of a shorter text.
func repeats(said, text string) bool {
	for i := 0; i == 0 || i+minOverlap <= len(text); i++ {
		if strings.Contains(said, text[i:min(i+minOverlap, len(text))]) {
			return text != ""
		}
	}
	return false
}

// endSentence adds a full stop to a sentence that has no closing punctuation.
func endSentence(sentence string) string {
	sentence = strings.TrimSpace(sentence)
	if sentence == "" || strings.ContainsAny(sentence[len(sentence)-1:], ".!?") {
		return sentence
	}
	return sentence + "."
}
