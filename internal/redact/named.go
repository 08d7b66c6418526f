package redact

import (
	"encoding/base64"
	"slices"
	"strings"
)

// maxValue is how far a closing quote, the end of a URL or a command's flag is looked for.
const maxValue = 512

// nameEndings end the names that credentials are given.
var nameEndings = []string{
	"password", "passwd", "passphrase", "pass", "pwd", "secret", "token", "key", "auth", "creds", "credentials",
	"key-data", "certificate-data", "authority-data", "dockerconfigjson", "dockercfg", "sig", "signature",
}

// certain lists the endings, without punctuation, of names that hold nothing
// but credentials. The others, as in "secret: etcd-client", often name an
// object, so that their value must also look generated.
var certain = []string{
	"password", "passwd", "passphrase", "clientsecret", "signingsecret", "webhooksecret",
	"accesstoken", "refreshtoken", "authtoken", "apitoken", "sessiontoken", "securitytoken", "bearertoken",
	"apikey", "secretaccesskey", "accountkey", "sharedaccesskey",
	"keydata", "certificatedata", "authoritydata",
}

// named finds the value given to a name that ends with the anchor.
func (v *view) named(found span) span {
	at, how := v.assignment(found)
	if how == unassigned {
		return span{}
	}
	nameStart := v.nameStart(found.start)
	name := strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == '.' {
			return -1
		}
		return r
	}, v.before(found.end, found.end-nameStart))
	sure := slices.ContainsFunc(certain, func(ending string) bool { return strings.HasSuffix(name, ending) })

	value, quoted := v.value(at)
	text := v.text[value.start:value.end]
	if placeholder(text) {
		return span{}
	}
	var secret bool
	switch {
	case how == juxtaposed && !all(text, bearer):
	case !sure:
		secret = generated(name, text)
	case v.seamFrom(found.end) <= at && how != block:
		// The next line may be the value, folded, or may be about something else.
		secret = quoted && !strings.Contains(text, " ") && !v.has(value.end+1, ":") || opaque(text)
	case how == juxtaposed:
		secret = opaque(text)
	case how == labelled && !quoted:
		// "password: hunter" is a setting, and "bad password: too short" a sentence.
		secret = !prose(text) && !strings.HasSuffix(text, ":") || v.startsLine(nameStart) && v.endsLine(value.end)
	default:
		secret = true
	}
	if !secret {
		return span{}
	}
	return value
}

// generated reports whether the value of a name that need not hold a credential does.
func generated(name, value string) bool {
	switch {
	case strings.HasSuffix(name, "auth"): // in a pull secret, base64 of user:password
		whole := value[:leading(value, base64Any)/4*4] // it may have been cut
		decoded, err := base64.StdEncoding.DecodeString(whole)
		if user, _, ok := strings.Cut(string(decoded), ":"); err == nil && ok && user != "" && all(user, unquoted) {
			return true
		}
	case strings.HasSuffix(name, "key") && !strings.HasSuffix(name, "secretkey") && !strings.HasSuffix(name, "accesskey"),
		strings.HasSuffix(name, "pass") && !strings.HasSuffix(name, "dbpass"):
		return len(value) >= 16 && all(value, bearer) && jumbled(value) // most keys are those of maps and queues
	case strings.HasSuffix(name, "token") && len(value) == len("abcdef.0123456789abcdef") && value[6] == '.':
		return all(value, lowercase|digit|dot) // kubeadm's bootstrap token
	}
	return opaque(value) && !strings.HasPrefix(value, "sha256:")
}

func (v *view) nameStart(at int) int {
	limit := max(0, at-64)
	for at > limit && is(v.text[at-1], urlSafe|dot) {
		at--
	}
	if seam := v.seamFrom(at + 1); seam < len(v.text) && seam <= v.skip(at, urlSafe|dot)-len("password") {
		return seam
	}
	return at
}

// A binding is the way in which a value follows its name.
type binding int

const (
	unassigned binding = iota
	juxtaposed         // password VALUE
	labelled           // password: VALUE
	assigned           // password=VALUE, --password VALUE, <password>VALUE
	block              // password: |, with VALUE on the next line
)

// assignment returns where the value of the name that ends with the anchor starts.
func (v *view) assignment(found span) (at int, how binding) {
	closed := found.end
	if closed < len(v.text) && is(v.text[closed], quote) {
		closed++
	}
	at = v.skip(closed, blank)
	// An environment variable of a pod is "name: DB_PASSWORD", then "value: VALUE".
	if next := v.skip(at+leading(v.text[at:min(at+1, len(v.text))], symbol), blank|quote); v.has(next, "value") {
		if colon := v.skip(next+len("value"), quote); v.has(colon, ":") {
			return v.skip(colon+1, blank), block
		}
	}
	switch {
	case v.has(at, "=="):
		return at, unassigned
	case v.has(at, "=>"), v.has(at, ":="):
		return v.skip(at+2, blank), labelled
	case v.has(at, "=") && at == closed:
		return at + 1, assigned
	case v.has(at, ":"), v.has(at, "="):
		at = v.skip(at+1, blank)
		for _, indicator := range []string{"|-", ">-", "|", ">"} {
			if v.has(at, indicator) && v.endsLine(at+len(indicator)) {
				return at + len(indicator), block
			}
		}
		return at, labelled
	case v.has(at, ">") && at == found.end && strings.HasSuffix(v.text[:v.nameStart(found.start)], "<"):
		return at + 1, assigned
	case at == closed && v.seamFrom(at) != at:
		return at, unassigned
	case v.has(v.nameStart(found.start), "--") && !v.has(at, "-"):
		return at, assigned
	case v.has(at, "is "):
		at += len("is ")
	}
	return at, juxtaposed
}

// value returns the quoted or unquoted value at a position, without its quotes.
func (v *view) value(at int) (value span, quoted bool) {
	if at < len(v.text) && is(v.text[at], quote) {
		rest, _, _ := strings.Cut(v.text[at+1:min(at+maxValue, len(v.text))], "\n")
		if n := strings.IndexByte(rest, v.text[at]); n >= 0 {
			inside := span{at + 1, at + 1 + n}
			if v.seamFrom(inside.start) >= inside.end || !strings.Contains(rest[:n], " ") {
				return inside, true
			}
		}
		at, quoted = at+1, true
	}
	if at == len(v.text) {
		return span{at, at}, quoted
	}
	end := v.fragment(at, unquoted)
	if v.seamFrom(end) == end {
		end = max(end, v.token(at, bearer, anyLength))
	}
	text := v.text[at:end]
	for i := range len(text) {
		if endsValue(text[i:]) {
			text = text[:i]
			break
		}
	}
	if !strings.HasSuffix(text, Marker) {
		text = strings.TrimRight(text, ",;)]}")
	}
	return span{at, at + len(text)}, quoted
}

// endsValue reports whether s opens with what follows an unquoted value: the
// next parameter, a closing tag, or an escape that the decoded view deals with.
func endsValue(s string) bool {
	switch s[0] {
	case '&', ';', ',':
		name := leading(s[1:min(len(s), 64)], urlSafe)
		next := s[1+name:]
		return name > 0 && strings.HasPrefix(next, "=") || s[0] == '&' && (strings.HasPrefix(next, ";") || strings.HasPrefix(s, "&#"))
	case '%':
		return strings.HasPrefix(s, "%22") || strings.HasPrefix(s, "%0A") || strings.HasPrefix(s, "%20%22")
	case '<':
		return strings.HasPrefix(s, "</")
	case '\\':
		return len(s) == 1 || strings.IndexByte(`\nrtux`, s[1]) >= 0
	}
	return false
}

// placeholder reports whether s only stands where a credential would.
func placeholder(s string) bool {
	if strings.Trim(s, "*xX.…") == "" || strings.HasPrefix(s, Marker) && leading(s[len(Marker):], alnum) == 0 {
		return true
	}
	switch s[0] {
	case '$':
		return len(s) == 1 || s[1] == '{' || s[1] == '(' || all(s[1:], uppercase|digit|dash) || all(s[1:], lowercase|dash)
	case '<', '[', '{', '(':
		return textureOf(s).changes <= 1
	case '%':
		return len(s) == 2
	case '/':
		return !jumbled(s) && strings.Count(s, "/") > 1
	}
	return slices.Contains([]string{"true", "false", "null", "nil", "none", "yes", "no", "redacted", "data+omitted"}, strings.ToLower(s))
}
