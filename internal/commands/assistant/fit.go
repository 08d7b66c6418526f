package assistant

import (
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/output/render"
)

// maxAnswer is the most bytes of any answer.
const maxAnswer = 6000

const restLeftOut = "… the rest is left out for length.\n"

// fit returns doc as an answer.
func fit(doc render.Doc) string { return cut(withAddresses(doc), maxAnswer) }

// fitReport returns a report's summary and detail as an answer. The summary gets the room first.
// If that is too little, it loses its addresses before any of its claims.
func fitReport(summary, detail render.Doc, footer string) string {
	const linksLeftOut = "Links are left out for length.\n"
	room := maxAnswer - len(footer) - len("\n")
	summaryRoom := room - len(restLeftOut)
	whole := withAddresses(slices.Concat(summary, detail))
	text := whole[:len(summary)].Text(render.Options{})
	if len(text) > summaryRoom {
		text = cut(summary, summaryRoom-len(linksLeftOut)) + linksLeftOut
	}
	if len(detail) > 0 {
		text += "\n" + cut(whole[len(summary):], room-len(text))
	}
	return text + footer
}

// cut returns doc as text of at most limit bytes. It shortens the longest lists first, so
// that every section keeps its best entries, and each cut says what it left out.
func cut(doc render.Doc, limit int) string {
	lists := listsIn(doc)
	for {
		text := shortened(doc, lists).Text(render.Options{})
		if len(text) <= limit {
			return text
		}
		longest := longestList(lists)
		if longest == nil {
			text = text[:limit-len(restLeftOut)]
			return text[:strings.LastIndexByte(text, '\n')+1] + restLeftOut
		}
		longest.shown--
	}
}

// A list is consecutive entries of a Doc. An entry is an Item with the lines that belong to it.
type list struct {
	entries []entry
	// shown is how many of the entries are kept.
	shown int
}

// An entry is the lines doc[start:end], which take size bytes.
type entry struct{ start, end, size int }

func listsIn(doc render.Doc) []*list {
	var lists []*list
	previousEnd := -1
	for start, line := range doc {
		if line.Kind != render.Item {
			continue
		}
		end := start + 1
		for end < len(doc) && (doc[end].Kind == render.Quote || doc[end].Kind == render.Under) {
			end++
		}
		if start != previousEnd {
			lists = append(lists, new(list))
		}
		l := lists[len(lists)-1]
		l.entries = append(l.entries, entry{start, end, len(doc[start:end].Text(render.Options{}))})
		l.shown++
		previousEnd = end
	}
	return lists
}

// longestList returns the list that takes the most bytes among those that show several entries, or nil.
func longestList(lists []*list) (longest *list) {
	most := 0
	for _, l := range lists {
		size := 0
		for _, e := range l.entries[:l.shown] {
			size += e.size
		}
		if l.shown > 1 && size >= most {
			longest, most = l, size
		}
	}
	return longest
}

// shortened returns doc with a count in place of the entries that its lists do not show.
func shortened(doc render.Doc, lists []*list) render.Doc {
	var short render.Doc
	copied := 0
	for _, l := range lists {
		if dropped := l.entries[l.shown:]; len(dropped) > 0 {
			short = append(short, doc[copied:dropped[0].start]...)
			short.Add(render.Item, render.Plainf("… %d of these left out for length", len(dropped)))
			copied = dropped[len(dropped)-1].end
		}
	}
	return append(short, doc[copied:]...)
}
