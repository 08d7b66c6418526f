package descend

import (
	"fmt"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/message"
)

// needsWholeTitle reports whether a reason names its own subject, and would be cut beside a test's name.
func needsWholeTitle(said message.Chain) bool {
	const room = message.TitleLength - len(`Test "" failed: `) - nameInTitle
	essence := said.Essence()
	return len(essence.String()) > room && essence.NamesObject() && !said.PassesOn() && !account.IsCommandLine(essence.String())
}

// testTitle returns a title of a test's name, what became of it, and the reason.
func testTitle(name, verb string, said message.Chain) string {
	room := message.TitleLength - len(`Test "" : `) - len(verb)
	reason := said.Gist().Title(room - nameInTitle)
	short := message.ShortTestName(name, room-max(len(reason), min(reasonInTitle, len(said.String()))))
	return said.After(fmt.Sprintf(`Test "%s" %s`, short, verb))
}

// vagueTitle is testTitle for a message that says next to nothing. The step at which the test failed says more.
func vagueTitle(name string, said message.Chain, step string) string {
	switch verb := "failed"; {
	case step != "" && said.IsTimeout():
		return testTitle(name, "timed out at step", message.Parse(step))
	case step != "":
		return testTitle(name, verb+" at step", message.Parse(step))
	case said.Detail() == 0 && said.IsTimeout():
		return testTitle(name, "timed out", nil)
	case said.Detail() == 0 && !strings.ContainsAny(said.String(), "0123456789"):
		return testTitle(name, verb, nil)
	default:
		return testTitle(name, verb, said)
	}
}
