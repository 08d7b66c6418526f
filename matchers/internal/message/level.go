package message

import (
	"regexp"
	"strings"
)

// A Level is how grave a program says that its message is.
type Level int

// The levels. Info stands for debug and trace too.
const (
	Unlabelled Level = iota
	Info
	Warning
	Error
	Fatal
)

// levelReach is how far into a line its level is looked for.
const levelReach = 200

var (
	klogLevel = regexp.MustCompile(`(?:^|[\s="])([IWEF])\d{4} \d\d:\d\d:\d\d(?:\.\d+)? `)
	// namedLevel matches a level as loggers write it: in a field, in capitals or in brackets.
	namedLevel = regexp.MustCompile(`\b(?:level|severity)"?[=:] ?"?([a-zA-Z]+)` +
		`|^(INFO|WARN|ERRO|FATA|DEBU)\[` +
		`|^.{0,70}?(?:^|[\s\[|:(])(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)(?:[\s\]|:!)]|$)` +
		`|^.{0,50}?[\[\t](debug|info|warn|warning|error|fatal|emerg|crit)[\]\t]` +
		`|^[\d: .-]{19,30}([IWEC]) \| `)
	// errorLabel matches how tools that have no logger mark an error.
	errorLabel = regexp.MustCompile(`^(?:\S+ ){0,4}?(?:(?:[eE]rror|[fF]atal|panic)(?: from server[^:]*| ?\[\w+\]| [A-Z]+\d+)?:` +
		`|[\w.]+(?:Error|Exception)(?: \[\w+\])?:)(?:\s|$)` +
		`|^(?:E: |E   |npm (?:ERR!|error) |FAIL(?:ED|URE)?[: !]|\[FAIL(?:ED)?\]|[✗✖❌×⨯]|curl: \(\d+\) |error [A-Za-z@]|Error )` +
		// A compiler's or a linter's finding, and a tool's complaint about a file.
		`|^\S+\.\w+(?::\d+:\d+:? |\(\d+,\d+\): error)|^\d+:\d+ +error ` +
		`|^[\w./@-]+: (?:cannot |can't |[fF]ailed to |unable to |.*(?:: command not found|: not found$|No such file or directory|Permission denied))`)
	warningLabel = regexp.MustCompile(`^(?:\S+ ){0,2}?\w*[wW]arning(?:\[\w+\])?:|^(?:W: |npm (?:WARN|warn) |Warning )|^\S+ note: |^(?:Skipping|Ignoring) |^(?i:note|hint|help): `)
)

// LevelOf returns the level that a line states. Where one logger passes on
// klog's line, klog's level counts.
func LevelOf(line string) Level {
	start := head(line, levelReach)
	if m := klogLevel.FindStringSubmatch(start); m != nil {
		return levelNamed(m[1])
	}
	start = start[TimeHeader(start):]
	if strings.HasPrefix(start, "{") {
		start = line // the fields of JSON come in any order
	}
	if m := namedLevel.FindStringSubmatch(start); m != nil {
		return levelNamed(strings.Join(m[1:], ""))
	}
	switch {
	case warningLabel.MatchString(start):
		return Warning
	case errorLabel.MatchString(start):
		return Error
	}
	return Unlabelled
}

func levelNamed(name string) Level {
	switch name = strings.ToLower(name); name[0] {
	case 'i', 'd', 't', 'n':
		return Info
	case 'w':
		return Warning
	case 'e', 's', 'c':
		return Error
	case 'f', 'p':
		return Fatal
	}
	return Unlabelled
}
