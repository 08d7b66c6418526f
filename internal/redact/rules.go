package redact

import (
	"slices"
	"strings"
)

// A rule is tried wherever its anchor is found. It returns the credential
// there, or an empty span. found is where the anchor is.
type rule struct {
	anchor  string
	anyCase bool
	match   func(v *view, found span) span
}

// anyLength is the length of a token whose issuer promises none.
const anyLength = 0

func allRules() []rule {
	rules := []rule{
		prefixed("sha256~", urlSafe, 43), // OpenShift OAuth
		prefixed("github_pat_", urlSafe, 82),
		prefixed("glpat-", urlSafe|dot, anyLength),
		prefixed("xapp-", urlSafe, anyLength), // Slack
		prefixed("hooks.slack.com/services/", base64Any, anyLength),
		prefixed("AIza", urlSafe, 35),                 // Google API key
		prefixed("ya29.", urlSafe|dot, anyLength),     // Google OAuth
		prefixed("GOCSPX-", urlSafe, anyLength),       // Google client secret
		prefixed("ATATT", urlSafe|equals, anyLength),  // Atlassian
		prefixed("eyJ", bearer, anyLength),            // base64 of JSON: a JWT or a pull secret
		prefixed("LS0tLS1CRUdJTi", bearer, anyLength), // base64 of PEM
		{anchor: "AKIA", match: (*view).awsKeyID},
		{anchor: "ASIA", match: (*view).awsKeyID},
		{anchor: "PRIVATE", match: (*view).privateKey},
		{anchor: "://", match: (*view).urlPassword},
		{anchor: `:\/\/`, match: (*view).urlPassword},
		{anchor: "bearer", anyCase: true, match: (*view).bearerToken},
		{anchor: "authorization", anyCase: true, match: (*view).authorization},
		{anchor: "login", match: (*view).loginPassword},
		{anchor: "curl", match: (*view).curlPassword},
	}
	for _, kind := range "pousr" {
		rules = append(rules, prefixed("gh"+string(kind)+"_", alnum, 36))
	}
	for _, kind := range "abeprs" {
		rules = append(rules, prefixed("xox"+string(kind)+"-", urlSafe, anyLength))
	}
	for _, name := range nameEndings {
		rules = append(rules, rule{anchor: name, anyCase: true, match: (*view).named})
	}
	return rules
}

// An index finds the rules whose anchor may start at a position, by its first three bytes.
type index struct {
	slots   [1 << 14]uint8 // into buckets; 0 is the empty one
	buckets [][]rule
}

func slot(a, b, c byte) uint32 {
	return (uint32(a) | uint32(b)<<8 | uint32(c)<<16 | 0x202020) * 0x9E3779B1 >> (32 - 14)
}

var rules = func() *index {
	x := &index{buckets: make([][]rule, 1)}
	for _, r := range allRules() {
		s := &x.slots[slot(r.anchor[0], r.anchor[1], r.anchor[2])]
		if *s == 0 {
			*s, x.buckets = uint8(len(x.buckets)), append(x.buckets, nil)
		}
		x.buckets[*s] = append(x.buckets[*s], r)
	}
	return x
}()

// credentials returns the credentials in the view.
func (v *view) credentials() []span {
	spans := v.shapeless()
	text := v.text
	for i := 0; i+2 < len(text); i++ {
		bucket := rules.slots[slot(text[i], text[i+1], text[i+2])]
		if bucket == 0 {
			continue
		}
		for _, r := range rules.buckets[bucket] {
			found := span{i, min(i+len(r.anchor), len(text))}
			if s := text[found.start:found.end]; s != r.anchor && (!r.anyCase || !strings.EqualFold(s, r.anchor)) {
				continue
			}
			if s := r.match(v, found); s.end > s.start {
				spans = append(spans, s)
				if s.end-i > maxValue { // what is inside need not be read again and again
					i = max(i, s.end-maxValue)
					break
				}
			}
		}
	}
	return spans
}

// prefixed returns the rule for a token of class c that follows a prefix.
func prefixed(prefix string, c class, length int) rule {
	return rule{anchor: prefix, match: func(v *view, found span) span {
		if !v.startsWord(found.start) {
			return span{}
		}
		body := span{found.end, v.token(found.end, c, length)}
		text := v.text[body.start:body.end]
		switch {
		case len(text) < 8 && !v.cutAt(body.end), all(text, lowercase|dash|dot) && len(text) != length:
			return span{}
		case is(prefix[len(prefix)-1], alnum):
			body.start = found.start
		}
		return body
	}}
}

// token is like run, but a token of the expected length is followed across any seams.
func (v *view) token(at int, c class, length int) int {
	if end := at + length; length != anyLength && end <= len(v.text) && all(v.text[at:end], c) &&
		(v.seamFrom(end) == end || !is(v.text[end], c)) {
		return end
	}
	end := v.run(at, c)
	if end < len(v.text) && end-at < 8 { // the line ended before it could look like anything
		if next := v.run(end, c); opaque(v.text[at:next]) && !prose(v.text[end:next]) {
			end = next
		}
	}
	for end > at && v.text[end-1] == '.' {
		end--
	}
	return end
}

// cutAt reports whether the text ends at a position, or was shortened there.
func (v *view) cutAt(at int) bool { return at == len(v.text) || v.has(at, "…") || v.has(at, "...") }

func (v *view) awsKeyID(found span) span {
	const length = 16
	end := v.token(found.end, uppercase|digit, length)
	if n := end - found.end; !v.startsWord(found.start) || n != length && (n < 4 || n > length || !v.cutAt(end)) {
		return span{}
	}
	return span{found.start, end}
}

// privateKey finds the body of a PEM block from either of its frames, since the other may have been cut off.
func (v *view) privateKey(found span) span {
	const dashes = "-----"
	label := v.text[max(0, found.start-len("-----BEGIN ENCRYPTED ")):found.start]
	after := v.skip(found.end, blank)
	if !v.has(after, "KEY") {
		return span{}
	}
	if after = v.skip(after+len("KEY"), blank); v.has(after, "BLOCK") {
		after += len("BLOCK")
	}
	if end := strings.LastIndex(label, dashes+"END"); end >= 0 {
		return v.bodyBefore(found.start - len(label) + end)
	}
	if !v.has(after, dashes) {
		return span{}
	}
	return v.bodyAfter(after + len(dashes))
}

// pemLine is the shortest run of base64 that is taken for a line of a key without further signs.
const pemLine = 16

// bodyAfter returns the lines of base64 from at.
func (v *view) bodyAfter(at int) span {
	body := span{}
	for {
		for at < len(v.text) && (is(v.text[at], blank) || v.text[at] == '\n' || v.text[at] == '\r') {
			at++
		}
		end := v.fragment(at, alnum|slash|equals)
		line := v.text[at:end]
		if line == "" || len(line) < pemLine && prose(line) && !v.has(end, "-----") {
			return body
		}
		if body.end == 0 {
			body.start = at
		}
		body.end, at = end, end
		if len(line) < pemLine && v.has(end, "-") {
			if v.has(end, "-----") {
				return body
			}
			return span{} // a header, as in "Proc-Type:"; the lines below it look random
		}
	}
}

// bodyBefore returns the last line of base64 before at, which may be too short to look random.
func (v *view) bodyBefore(at int) span {
	end := len(strings.TrimRight(v.text[:at], " \t\r\n"))
	start := end
	for start > 0 && is(v.text[start-1], alnum|slash|equals) {
		if start--; v.seamFrom(start) == start {
			break
		}
	}
	if prose(v.text[start:end]) {
		return span{}
	}
	return span{start, end}
}

// urlPassword finds the password in scheme://user:password@host, or a token in the user's place.
func (v *view) urlPassword(found span) span {
	rest := v.text[found.end:min(found.end+maxValue, len(v.text))]
	rest = rest[:leading(rest, unquoted)]
	authority := rest
	if end := strings.IndexByte(rest, '/'); end >= 0 {
		authority = rest[:end]
	}
	user, password, paired := strings.Cut(authority, ":")
	start := found.end + len(user) + 1
	at := strings.LastIndexByte(authority, '@')
	line := v.seamFrom(found.end) - found.end
	switch {
	case at > line && !paired, strings.ContainsAny(user, "[]?#,\\"):
		return span{}
	case at >= 0 && (!paired || at < len(user)):
		if !opaque(authority[:at]) {
			return span{}
		}
		return span{found.end, found.end + at}
	case !paired || password == "":
		return span{}
	}
	// What follows the colon is a port unless it holds more than digits.
	port := leading(password, digit)
	if port > 0 && (port == len(password) || !is(password[port], letter) && at < 0 || start+port-found.end == line) {
		return span{}
	}
	if at < 0 { // the password holds a slash, or was cut
		at = strings.IndexByte(rest, '@')
		if at < 0 && v.cutAt(start+len(strings.TrimRight(password, "…."))) && !strings.Contains(user, ".") {
			at = len(authority)
		}
	}
	if at < 0 || strings.HasPrefix(rest[at:], "@sha256:") {
		return span{}
	}
	if placeholder(v.text[start : found.end+at]) {
		return span{}
	}
	return span{start, found.end + at}
}

func (v *view) bearerToken(found span) span {
	start := v.skip(found.end, blank)
	if start == found.end && v.seamFrom(start) != start {
		return span{}
	}
	end := v.token(start, bearer, anyLength)
	if s := v.text[start:end]; !opaque(s) && (len(s) < 8 || textureOf(s).digits == 0) {
		return span{}
	}
	return span{start, end}
}

var schemes = []string{"Basic", "Bearer", "token"}

// authorization finds the credentials in an HTTP header, whatever they look like.
func (v *view) authorization(found span) span {
	at := v.skip(found.end, quote)
	if !v.has(at, ":") && !v.has(at, "=") {
		return span{}
	}
	at = v.skip(at+1, blank)
	if v.has(at, "[") {
		at++
	}
	at = v.skip(at, quote)
	i := slices.IndexFunc(schemes, func(scheme string) bool {
		return strings.EqualFold(v.text[at:min(at+len(scheme), len(v.text))], scheme)
	})
	if i < 0 {
		return span{}
	}
	start := v.skip(at+len(schemes[i]), blank)
	end := v.token(start, bearer, anyLength)
	if end-start < 12 && prose(v.text[start:end]) {
		return span{}
	}
	return span{start, end}
}

// loginPassword finds the password in "oc login -p", and the like for registries and clouds.
func (v *view) loginPassword(found span) span { return v.flag(found.end, "-p") }

func (v *view) curlPassword(found span) span {
	value := v.flag(found.end, "-u", "--user")
	user, password, _ := strings.Cut(v.text[value.start:value.end], ":")
	if placeholder(password) {
		return span{}
	}
	return span{value.start + len(user) + 1, value.end}
}

// flag returns the value of a flag of the command whose name ends at at. A
// following line belongs to the command only if it opens with a flag or a flag's value.
func (v *view) flag(at int, names ...string) span {
	const maxArguments = 12
	if at == len(v.text) || !is(v.text[at], blank) && v.seamFrom(at) != at {
		return span{}
	}
	previous := ""
	for range maxArguments {
		if at = v.skip(at, blank); at == len(v.text) {
			break
		}
		if slices.Contains(names, previous) {
			if value, _ := v.value(at); !placeholder(v.text[value.start:value.end]) {
				return value
			}
			break
		}
		end := at + leading(v.text[at:min(at+maxValue, v.seamFrom(at+1))], unquoted|quote)
		if v.text[at:end] == "-" && end < len(v.text) { // wrapped after the dash
			end = v.fragment(end, letter)
		}
		word := v.text[at:end]
		if name, _, ok := strings.Cut(word, "="); ok && slices.Contains(names, name) {
			word, end = name, at+len(name)+1
		}
		if word == "" || strings.ContainsAny(word, ";|") || word == "&&" ||
			v.seamFrom(at) == at && word[0] != '-' && !strings.HasPrefix(previous, "-") && len(word) > 2 {
			break
		}
		previous, at = word, end
	}
	return span{}
}
