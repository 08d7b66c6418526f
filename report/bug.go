package report

// A Relation says how a prior bug relates to the failure.
type Relation string

// The relations.
const (
	Duplicate       Relation = "duplicate"        // same cause
	Regression      Relation = "regression"       // fixed in this release before this payload was built
	MissingBackport Relation = "missing-backport" // fixed only in a later release
	Clone           Relation = "clone"            // a backport of the bug that was asked about, or its original
	Similar         Relation = "similar"
)

// A Bug is a prior bug that bears on a failure.
type Bug struct {
	ID       string   `json:"id"`
	URL      string   `json:"url"`
	Title    string   `json:"title"`
	Status   string   `json:"status"`
	Relation Relation `json:"relation"`
	// Why is one line that shows the shared evidence.
	Why string `json:"why"`
	// Clones are the ids of the backports that are folded under this bug.
	Clones []string `json:"clones,omitempty"`
	Fixes  []Fix    `json:"fixes,omitempty"`
	// OpenBackport is the id of the open bug that asks for a MissingBackport, if there is one.
	OpenBackport string `json:"open_backport,omitempty"`
}

// A Fix is a pull request that fixes a bug.
type Fix struct {
	URL string `json:"url"`
	// State is "merged", "open" or "closed", or empty where it is not known.
	State string `json:"state,omitempty"`
}
