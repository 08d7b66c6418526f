package slackapp

import (
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
)

// cutDay takes the day out of the argument of "digest", as in "yesterday" or "aws for 2026-07-13".
// It returns the start of that day in UTC, or zero if there is none, and the other words.
func cutDay(arg string, now time.Time) (day time.Time, rest string) {
	words := strings.Fields(arg)
	for i, word := range words {
		day = parseDay(word, now)
		if day.IsZero() {
			continue
		}
		from := i
		if i > 0 && slices.Contains([]string{"for", "of", "from", "on"}, strings.ToLower(words[i-1])) {
			from--
		}
		return day, strings.Join(slices.Delete(words, from, i+1), " ")
	}
	return time.Time{}, arg
}

func parseDay(word string, now time.Time) time.Time {
	today := now.UTC().Truncate(history.Day)
	switch word = strings.ToLower(strings.TrimRight(word, "?!.,")); word {
	case "today":
		return today
	case "yesterday":
		return today.Add(-history.Day)
	}
	day, _ := time.Parse(time.DateOnly, word) // zero if it is not a date
	return day
}
